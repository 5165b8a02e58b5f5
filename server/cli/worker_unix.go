//go:build unix

package cli

import (
	"os/exec"
	"syscall"
)

// killWithChildren gives the command a process group of its own. Cancelling it kills
// the whole group, and a Ctrl-C meant for the worker does not reach it.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
