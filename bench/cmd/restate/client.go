package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"

	"github.com/baton/baton/bench/harness"
)

// client talks to the Restate server, and owns the deployments that it has registered there.
type client struct {
	web            *http.Client
	ingress, admin string
	deployments    []*http.Server
	serving        sync.WaitGroup
}

func newClient(env harness.Env) *client {
	return &client{
		web:     &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: max(2048, slices.Max(env.Clients))}},
		ingress: "http://" + env.ServerAddr,
		admin:   "http://" + env.AdminAddr,
	}
}

// deploy serves the services on a loopback port and registers them as a new deployment.
func (c *client) deploy(ctx context.Context, services ...restate.ServiceDefinition) error {
	endpoint := server.NewRestate().WithLogger(slog.DiscardHandler, true)
	for _, service := range services {
		endpoint.Bind(service)
	}
	handler, err := endpoint.Handler()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	deployment := &http.Server{Handler: handler, Protocols: new(http.Protocols)}
	deployment.Protocols.SetUnencryptedHTTP2(true)
	c.deployments = append(c.deployments, deployment)
	c.serving.Go(func() {
		if err := deployment.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Print(err)
		}
	})
	return harness.Await(ctx, func(ctx context.Context) error {
		_, err := post[struct{}](ctx, c, c.admin+"/deployments", map[string]string{"uri": "http://" + listener.Addr().String()})
		return err
	})
}

func (c *client) close() error {
	var err error
	for _, deployment := range c.deployments {
		err = errors.Join(err, deployment.Close())
	}
	c.serving.Wait()
	return err
}

// invoke calls a handler of a keyed service and waits for its answer.
func invoke[Out, In any](ctx context.Context, c *client, service, key, handler string, in In) (Out, error) {
	return post[Out](ctx, c, c.ingress+"/"+service+"/"+key+"/"+handler, in)
}

func post[Out, In any](ctx context.Context, c *client, url string, in In) (Out, error) {
	var out Out
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := c.web.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return out, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return out, fmt.Errorf("%s: %s", response.Status, body)
	}
	err = json.Unmarshal(body, &out)
	return out, err
}
