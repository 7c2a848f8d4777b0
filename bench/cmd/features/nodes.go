package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/cluster"
)

// actAsBaton is the variable that makes this program the baton command, with the app of the group that it names.
const actAsBaton = "FEATURES_GROUP"

func baton(ctx context.Context, g group, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), actAsBaton+"="+string(g))
	return cmd
}

// column is an interface, and the nodes behind it.
type column struct {
	name, title string
	// clients is how many call at once.
	clients int
	// with runs do on empty stores in dir. Its second door prepares what is not timed.
	with func(ctx context.Context, s site, do func(timed, setup door) error) error
}

// site is where a column's nodes run, and which features they serve.
type site struct {
	dir   string
	port  int
	group group
}

func (s site) address(offset int) string { return "127.0.0.1:" + strconv.Itoa(s.port+offset) }

func columns() []column {
	overHTTP := func(nodes int) func(context.Context, site, func(door, door) error) error {
		return func(ctx context.Context, s site, do func(door, door) error) error {
			return withServers(ctx, s, nodes, nil, func(web httpDoor) error { return do(web, web) })
		}
	}
	return []column{
		{"go", "Go", 256, embedded},
		{"http", "HTTP", 256, overHTTP(1)},
		{"commands", "Commands", 4, withCommands},
		{"cluster", "HTTP, three nodes", 256, overHTTP(3)},
		{"nats", "NATS, three nodes", 256, overNATS},
	}
}

func embedded(ctx context.Context, s site, do func(door, door) error) error {
	node, err := runtime.Open(ctx, appFor(s.group), runtime.Config{Dir: filepath.Join(s.dir, "store")})
	if err != nil {
		return err
	}
	return errors.Join(do(goDoor{node}, goDoor{node}), node.Close())
}

func withCommands(ctx context.Context, s site, do func(door, door) error) error {
	return withServers(ctx, s, 1, nil, func(web httpDoor) error { return do(commandsDoor{"http://" + s.address(0)}, web) })
}

func overNATS(ctx context.Context, s site, do func(door, door) error) error {
	token := rand.Text()
	services := func(node int) []string { return []string{"--services", s.address(6 + node), "--service-token", token} }
	return withServers(ctx, s, 3, services, func(web httpDoor) error {
		conn, err := nats.Connect(s.address(6), nats.UserInfo(cluster.ServiceUser, token))
		if err != nil {
			return err
		}
		defer conn.Close()
		return do(natsDoor{conn}, web)
	})
}

// withServers runs do once the nodes are ready. more, if not nil, gives each further flags.
func withServers(ctx context.Context, s site, nodes int, more func(node int) []string, do func(httpDoor) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var servers sync.WaitGroup
	defer servers.Wait()
	defer stop(nil)
	secret, urls := rand.Text(), make([]string, nodes)
	for i := range nodes {
		name := "n" + strconv.Itoa(i+1)
		args := []string{"serve", "--data", filepath.Join(s.dir, name), "--http", s.address(i), "--log-level", "error"}
		if urls[i] = "http://" + s.address(i); nodes > 1 {
			args = append(args, "--name", name, "--cluster", s.address(3+i), "--cluster-secret", secret, "--peers", s.address(3)+","+s.address(4)+","+s.address(5))
		}
		if more != nil {
			args = append(args, more(i)...)
		}
		server := baton(ctx, s.group, args...)
		server.Stderr = os.Stderr
		servers.Go(func() { stop(fmt.Errorf("%s has stopped: %w", name, server.Run())) })
	}
	for _, url := range urls {
		one, err := client.New(url, client.Options{Attempts: 1})
		if err == nil {
			err = harness.Await(ctx, one.Ready)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	web, err := newHTTPDoor(strings.Join(urls, ","))
	if err != nil {
		return err
	}
	return cmp.Or(do(web), context.Cause(ctx))
}
