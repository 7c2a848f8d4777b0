package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// site is three nodes, each a process of this same program.
type site struct {
	dir, secret, peers string
	nodes              []*node
}

type node struct {
	name, http, cluster string
	// process is nil while the node is not running.
	process *exec.Cmd
}

func newSite() (*site, error) {
	addresses, err := freeAddresses(6)
	if err != nil {
		return nil, err
	}
	s := &site{secret: rand.Text(), peers: strings.Join(addresses[:3], ",")}
	for i := range 3 {
		s.nodes = append(s.nodes, &node{name: fmt.Sprint("n", i+1), cluster: addresses[i], http: addresses[3+i]})
	}
	s.dir, err = os.MkdirTemp("", "baton-cluster-")
	return s, err
}

func freeAddresses(n int) (addresses []string, _ error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() //nolint:errcheck // All stay open until the end, so that they differ.
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (s *site) urls() string {
	var urls []string
	for _, n := range s.nodes {
		urls = append(urls, n.url())
	}
	return strings.Join(urls, ",")
}

func (n *node) url() string { return "http://" + n.http }

func (s *site) logPath(n *node) string { return filepath.Join(s.dir, n.name+".log") }

func (s *site) start(n *node) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.logPath(n), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // Only the node writes to it.
	cmd := exec.Command(program, "serve", "--data", filepath.Join(s.dir, n.name), "--http", n.http, "--name", n.name, "--cluster", n.cluster, "--peers", s.peers)
	cmd.Env, cmd.Stderr = []string{"BATON_CLUSTER_SECRET=" + s.secret}, log // None of the user's BATON_* settings.
	if err = cmd.Start(); err == nil {
		n.process = cmd
	}
	return err
}

// kill ends a node as kill -9 does.
func (n *node) kill() error {
	if n.process == nil {
		return nil
	}
	err := n.process.Process.Kill()
	if err == nil {
		_ = n.process.Wait() // It reports the kill.
	}
	n.process = nil
	return err
}

// lastWords returns the end of each node's log.
func (s *site) lastWords() (words string) {
	for _, n := range s.nodes {
		log, _ := os.ReadFile(s.logPath(n)) // A node that never started has none.
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		for _, line := range lines[max(0, len(lines)-5):] {
			words += "\n" + n.name + ": " + line
		}
	}
	return words
}

func (s *site) remove() (err error) {
	for _, n := range s.nodes {
		err = errors.Join(err, n.kill())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
