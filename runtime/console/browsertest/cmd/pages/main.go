// Command pages fills a store on disk, and times each page of the console in headless Chromium.
// It exits non-zero if a page lacks its data, or takes longer than the limit.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console"
	"github.com/baton/baton/runtime/console/browsertest/sample"
	"github.com/baton/baton/runtime/httpapi"
)

type settings struct {
	dir                      string
	instances, history, runs int
	limit                    time.Duration
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.dir, "dir", "/var/tmp", "the `directory` in which the store is made")
	flag.IntVar(&s.instances, "instances", 1_000_000, "how many instances wait; one in 50 parks, and a tenth move")
	flag.IntVar(&s.history, "history", 100_000, "the records of one instance, of one entity and of one correlation")
	flag.IntVar(&s.runs, "runs", 5, "how often each page is opened")
	flag.DurationVar(&s.limit, "limit", 200*time.Millisecond, "the longest that a page's median may be")
	flag.Parse()
	if s.instances < 1000 || s.history < 1000 || s.runs < 1 {
		log.Fatal("it needs at least 1,000 instances, 1,000 records and one run")
	}
	if err := run(context.Background(), s); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s settings) (err error) {
	dir, err := os.MkdirTemp(s.dir, "baton-pages-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	app := sample.New()
	node, err := runtime.Open(ctx, app.Definitions(), runtime.Config{Dir: dir, Calls: app.Calls()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	began := time.Now()
	if err := fill(ctx, app, node, s); err != nil {
		return err
	}
	fmt.Printf("%d instances and histories of %d records, filled in %s\n\n", s.instances, s.history, time.Since(began).Round(time.Second))

	server, err := httpapi.Listen(node, httpapi.ServerOptions{Addr: "127.0.0.1:0", Options: httpapi.Options{Console: console.Handler()}})
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving) }()
	err = measure(ctx, server.URL(), s)
	stop()
	return errors.Join(err, <-served)
}
