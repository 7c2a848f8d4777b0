// Node is the program that the tests start, kill and freeze. It exits when its standard input ends,
// so it does not outlive them.
package main

import (
	"io"
	"log"
	"os"
	"strconv"

	"github.com/baton/baton/runtime/cli"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

func main() {
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		log.Fatalln("the test has gone:", err)
	}()
	build, err := strconv.Atoi(os.Getenv(app.EnvBuild))
	if err != nil {
		log.Fatalln(app.EnvBuild, err)
	}
	calls, err := os.OpenFile(os.Getenv(app.EnvCalls), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		log.Fatalln(app.EnvCalls, err)
	}
	cli.Main(app.Build(build), app.Phone(calls))
}
