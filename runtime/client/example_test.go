package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

func Example() {
	node, err := openShop()
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	if err := errors.Join(mount(mux, node, "secret"), call(context.Background(), server.URL+"/baton", "secret"), node.Close()); err != nil {
		panic(err)
	}
	// Output:
	// true
	// 2
}

func openShop() (*runtime.Node, error) {
	return runtime.Open(context.Background(), shop.App, runtime.Config{Dir: "store", FS: vfs.NewMem(), Calls: shop.Calls()})
}

func mount(mux *http.ServeMux, node *runtime.Node, token string) error {
	handler, err := httpapi.New(node, httpapi.Options{Token: token})
	if err != nil {
		return err
	}
	mux.Handle("/baton/", http.StripPrefix("/baton", handler))
	return nil
}

func call(ctx context.Context, url, token string) error {
	c, err := client.New(url, client.Options{Token: token})
	if err != nil {
		return err
	}
	_, err = c.Send(ctx, "smith", household.Reserve{Order: "o-1", Bags: 4}, client.IdempotencyKey("o-1"))
	fmt.Println(errors.Is(err, household.ErrOverLimit))

	added, err := client.Ask[counter.Added](ctx, c, "visits", counter.Add{By: 2})
	fmt.Println(added.By)
	return err
}
