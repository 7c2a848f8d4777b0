// Command baton-http runs the workloads on "baton serve", over HTTP. With several nodes, requests take turns over them.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/baton/baton/bench/harness"
)

func main() { harness.Main(open) }

type nodes struct {
	addresses []string
	turn      atomic.Uint64
	web       *http.Client
}

type receipt struct {
	Seq     int64
	Status  string
	Failure json.RawMessage
}

func open(ctx context.Context, env harness.Env) (harness.Peer, error) {
	n := &nodes{addresses: strings.Fields(env.ServerAddr), web: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: max(2048, slices.Max(env.Clients))}}}
	return harness.Peer{Saga: n.saga, RemoteCalls: true, Incr: n.incr}, harness.Await(ctx, func(ctx context.Context) error {
		for range n.addresses {
			if _, err := n.incr(ctx, "ready"); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *nodes) incr(ctx context.Context, key string) (int64, error) {
	r, err := n.send(ctx, "/v1/entities/counter/"+key+"/counter.Add", `{"by":1}`)
	return r.Seq, err // Each command adds 1 and emits one event.
}

func (n *nodes) saga(ctx context.Context, order harness.Order) error {
	r, err := n.send(ctx, "/v1/instances/checkout/"+order.ID+"/checkout.Place?wait=30s", `{"payload":"`+order.Payload+`"}`) // The payload is base64.
	if err == nil && (r.Status != "ended" || r.Failure != nil) {
		err = fmt.Errorf("%w: the saga is %s, with the failure %q", harness.ErrWrong, r.Status, r.Failure)
	}
	return err
}

func (n *nodes) send(ctx context.Context, path, command string) (r receipt, err error) {
	address := n.addresses[n.turn.Add(1)%uint64(len(n.addresses))]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+path, strings.NewReader(command))
	if err != nil {
		return r, err
	}
	response, err := n.web.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	if err == nil {
		err = json.Unmarshal(answer, &r)
	}
	return r, err
}
