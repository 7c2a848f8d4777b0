// Command sqlite keeps a SQLite table exactly in step with the counters of a shop node, whenever either is killed.
//
//	bin/baton serve --data data
//	go run -C examples/sqlite . --db totals.db
//
// It is a module of its own, so that the driver stays out of Baton's go.mod.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/baton/baton/runtime/client"
)

func main() {
	url := flag.String("url", "http://127.0.0.1:8080", "the node's `URL`, or those of a cluster's nodes, separated by commas")
	path := flag.String("db", "totals.db", "the SQLite `file`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *url, *path)
	if stop(); !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "sqlite:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url, path string) error {
	node, err := client.New(url, client.Options{Token: os.Getenv("BATON_TOKEN")})
	if err != nil {
		return err
	}
	db, err := open(ctx, path)
	if err != nil {
		return err
	}
	return errors.Join(follow(ctx, node, db), db.Close())
}
