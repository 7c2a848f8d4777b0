package telemetry_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/telemetry"
)

func run(ctx context.Context, config runtime.Config, mux *http.ServeMux) error {
	t, err := telemetry.New(ctx, telemetry.Options{})
	if err != nil {
		return err
	}
	defer t.Shutdown(ctx) //nolint:errcheck // It fails only when ctx ends.
	config.Observer = t
	node, err := runtime.Open(ctx, shop.App, config)
	if err != nil {
		return err
	}
	defer node.Close() //nolint:errcheck // The example has written nothing.
	mux.Handle("GET /metrics", t.Handler())
	return t.Watch(node)
}

func Example() {
	fmt.Println(run(context.Background(), runtime.Config{Dir: "data", FS: vfs.NewMem(), Calls: shop.Calls()}, http.NewServeMux()))
	// Output: <nil>
}
