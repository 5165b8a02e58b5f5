package cli

import (
	"os/exec"
	"strconv"
	"syscall"
)

// killWithChildren gives the command a process group of its own, so that a Ctrl-C
// meant for the worker does not reach it. Cancelling it ends its process tree.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	cmd.Cancel = func() error {
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
}
