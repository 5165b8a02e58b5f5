package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process is a running server: licensehook or a peer.
type process struct {
	addresses
	cmd    *exec.Cmd
	exited chan struct{}
	// logged holds the time at which each message first came.
	logged sync.Map
}

// addresses is the log line in which a server says where it listens.
type addresses struct{ Msg, Ingress, Console, GRPC string }

// command keeps the caller's own settings away from what is measured.
func (b *bench) command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LICENSEHOOK_") }), env...)
	return cmd
}

// startProcess returns once the server listens. Each kind of warning that it logs is shown once.
func (b *bench) startProcess(cmd *exec.Cmd) (*process, error) {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	b.cleanUp(p.kill)
	serving := make(chan addresses, 1)
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			var line struct {
				addresses
				Level string
			}
			// A line that is not JSON has no level, and is shown.
			_ = json.Unmarshal(lines.Bytes(), &line)
			_, again := p.logged.LoadOrStore(line.Msg, time.Now())
			if line.Msg == "serving" {
				serving <- line.addresses
			} else if line.Level == "" || line.Level != "INFO" && !again {
				log.Printf("  server: %s", lines.Text())
			}
		}
		_ = cmd.Wait()
	}()
	select {
	case p.addresses = <-serving:
		_, p.Ingress, _ = strings.Cut(p.Ingress, "://")
		return p, nil
	case <-p.exited:
		return nil, fmt.Errorf("the server did not start: %s", cmd.ProcessState)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// stop is a clean shutdown.
func (p *process) stop() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if <-p.exited; !p.cmd.ProcessState.Success() {
		return fmt.Errorf("the server did not stop cleanly: %s", p.cmd.ProcessState)
	}
	return nil
}

// cpu is the processor time of a process that has ended.
func (p *process) cpu() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// memory is the resident size now and at its peak, in MiB. Both are 0 without Linux's /proc.
func (p *process) memory() (now, peak float64) {
	path := fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)
	return procMiB(path, "VmRSS"), procMiB(path, "VmHWM")
}

func procMiB(path, key string) float64 {
	kib, _ := strconv.ParseFloat(strings.TrimSuffix(procValue(path, key), " kB"), 64)
	return kib / 1024
}

func procValue(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
