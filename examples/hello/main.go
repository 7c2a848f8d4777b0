// Hello runs the smallest process: one command starts it, and one event answers.
//
//	go run ./examples/hello [--data DIR] [--id ID] [--name NAME]
//
// An ID is greeted once. A second run on the same data reads that greeting back.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// Greet is the command.
type Greet struct{ Name string }

// Greeted is the event that answers it.
type Greeted struct{ Text string }

func (Greet) MessageName() string   { return "hello.Greet" }
func (Greeted) MessageName() string { return "hello.Greeted" }

var hello = process.Define("hello", 1, process.StartOnCommand(func(_ *struct{}, step *process.Step, c Greet) error {
	step.Emit(Greeted{"Hello, " + c.Name})
	step.End()
	return nil
}))

func greet(ctx context.Context, dir, id, name string) (line string, err error) {
	node, err := runtime.Open(ctx, runtime.App{hello}, runtime.Config{Dir: dir})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, node.Close()) }()

	greeted, err := runtime.Ask[Greeted](ctx, node, id, Greet{name}) // Sends the command, then waits for the event.
	if errors.Is(err, process.ErrEnded) {
		greeted, err = runtime.Await[Greeted](ctx, node, hello.Stream(id), 0) // The event is still in its stream.
		return greeted.Text + " (from an earlier run: pass another --id for a new greeting)", err
	}
	return greeted.Text, err
}

func main() {
	dir := flag.String("data", "data", "the `directory` of the store")
	id := flag.String("id", "first", "the instance's ID")
	name := flag.String("name", "Ada", "whom to greet")
	flag.Parse()

	line, err := greet(context.Background(), *dir, *id, *name)
	if err != nil {
		fmt.Fprintln(os.Stderr, "hello:", err)
		os.Exit(1)
	}
	fmt.Println(line)
}
