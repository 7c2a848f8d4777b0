package runtime_test

import (
	"fmt"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

func ExampleNode_Erase() {
	ctx, node := exampleOpen(runtime.App{customer.Entity})
	defer func() { exampleCheck(node.Close()) }()
	email := messages.NewPersonal("c-1", "ada@example.org")
	exampleMust(node.Send(ctx, "c-1", customer.Register{Email: email}))
	state, _, _ := customer.Entity.Load(ctx, node, "c-1")
	fmt.Println(state.Email)
	fmt.Println(state.Email.Get())

	exampleCheck(node.Erase(ctx, "c-1"))
	state, _, _ = customer.Entity.Load(ctx, node, "c-1")
	_, ok := state.Email.Get()
	fmt.Println(state.Email, ok)
	// Output:
	// [personal]
	// ada@example.org true
	// [erased] false
}
