//go:build !unix

package pgtest

import "os/exec"

func dropRoot(*exec.Cmd) error { return nil }
