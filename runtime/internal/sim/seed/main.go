// Command seed runs one seed of the simulation in the working directory. Command run builds and starts it.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/baton/baton/runtime/internal/sim"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	seed, err := strconv.ParseUint(os.Args[len(os.Args)-1], 10, 64)
	if err != nil {
		return err
	}
	trace, err := os.Create("trace")
	if err != nil {
		return err
	}
	report, err := sim.Run(seed, trace)
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(report))
}
