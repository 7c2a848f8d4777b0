//go:build !linux

package natstest

import "os/exec"

// endWithParent does nothing, since only Linux signals a process when its parent dies.
func endWithParent(*exec.Cmd) {}
