package natstest

import (
	"os/exec"
	"syscall"
)

// endWithParent keeps a server from outliving tests that panic or time out, and so run no cleanup.
func endWithParent(c *exec.Cmd) { c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
