// Package cli makes an app into a program: a node with its HTTP API, and the commands that operate it.
//
//	func main() { cli.Main(app, bindings...) }
package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// Program is an app with the surroundings in which its commands run. A nil stream is empty, or discards.
type Program struct {
	App   runtime.App
	Calls []process.Binding
	// Name is what help and errors call the program: "baton".
	Name string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Getenv reads the BATON_* variables. Nil finds none.
	Getenv func(name string) string
	// CanAsk says that a person answers on Stdin, and ShowProgress that Stderr is a terminal.
	CanAsk, ShowProgress bool

	// ownsProcess lets serve tune the garbage collector.
	ownsProcess bool
}

// Main runs the command in the program's arguments, and exits. SIGINT and SIGTERM stop it gracefully,
// and a second signal at once.
func Main(app runtime.App, bindings ...process.Binding) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	os.Exit(Run(ctx, Program{
		App: app, Calls: bindings, Name: strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"),
		Stdin: interruptible{ctx, os.Stdin}, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv,
		CanAsk: terminal && term.IsTerminal(int(os.Stdin.Fd())), ShowProgress: terminal, ownsProcess: true,
	}, os.Args[1:]...))
}

// Run runs one command, and returns its exit code. A node that it serves stops gracefully when ctx ends.
func Run(ctx context.Context, p Program, args ...string) int {
	p.Name, p.Stdin = cmp.Or(p.Name, "baton"), cmp.Or[io.Reader](p.Stdin, strings.NewReader(""))
	p.Stdout, p.Stderr = cmp.Or(p.Stdout, io.Discard), cmp.Or(p.Stderr, io.Discard)
	if p.Getenv == nil {
		p.Getenv = func(string) string { return "" }
	}
	s := &session{Program: p}
	root := s.root()
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read os.Args.
	cmd, err := root.ExecuteContextC(ctx)
	return s.conclude(cmd, err)
}

// interruptible lets a signal end a read of standard input, which cannot itself be cancelled.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	var (
		n      int
		err    error
		buffer = make([]byte, len(p))
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		n, err = r.from.Read(buffer)
	}()
	select {
	case <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
