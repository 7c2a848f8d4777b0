package natstest

import (
	"flag"
	"strconv"
	"testing"
)

// Main is a TestMain that runs more tests at once than there are cores, unless -parallel says otherwise.
// Tests of clusters mostly wait, for heartbeats and elections.
func Main(m *testing.M, parallel int) {
	if err := flag.Set("test.parallel", strconv.Itoa(parallel)); err != nil {
		panic(err)
	}
	m.Run()
}
