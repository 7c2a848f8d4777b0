package nanos_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/internal/nanos"
)

func TestFarTimesSaturate(t *testing.T) {
	now := time.Date(2030, 1, 1, 9, 0, 0, 1, time.UTC)
	assert.Equal(t, now, nanos.Time(nanos.Of(now)))
	assert.Equal(t, nanos.Never, nanos.Of(now.AddDate(8000, 0, 0)))
	assert.Equal(t, nanos.Never, nanos.Add(nanos.Of(now), math.MaxInt64))
	assert.EqualValues(t, math.MinInt64, nanos.Of(time.Time{}))
	assert.Zero(t, nanos.Optional(0))
}
