// Node is Baton's node and command line, with the shop example as its app. A node of your own is the same call.
package main

import (
	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/runtime/cli"
)

func main() { cli.Main(shop.App, shop.Calls()...) }
