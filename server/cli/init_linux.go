package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// actAsInit does nothing unless we are a container's first process, which inherits every orphan of a worker's commands.
// Then it runs the same command line as a child, passes signals on and collects whatever ends. Doing
// that inside the worker would take the exit statuses of its own commands away from it.
func actAsInit() error {
	if os.Getpid() != 1 {
		return nil
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	// In a group of its own, so that a terminal's Ctrl-C reaches it once and not twice.
	attributes := &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	child, err := os.StartProcess("/proc/self/exe", os.Args, attributes)
	if err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = child.Signal(s) // it may have ended
		}
	}()
	for {
		var status syscall.WaitStatus
		switch pid, _ := syscall.Wait4(-1, &status, 0, nil); {
		case pid == child.Pid && status.Signaled():
			os.Exit(128 + int(status.Signal()))
		case pid == child.Pid:
			os.Exit(status.ExitStatus())
		}
	}
}
