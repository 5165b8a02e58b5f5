//go:build !linux

package cli

func actAsInit() error { return nil }
