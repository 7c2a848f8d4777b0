package shop_test

import (
	"testing"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/runtime/runtimetest"
)

func TestStoredShapesStayReadable(t *testing.T) {
	runtimetest.LockSchema(t, shop.App, "testdata/schema.lock")
}
