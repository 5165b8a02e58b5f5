package config

import (
	"reflect"
	"slices"
	"strings"
)

// fixedAtStart are the keys, besides those of tls, that a reload cannot apply.
var fixedAtStart = []string{
	"database", "ingress_addr", "console_addr", "grpc_addr", "log_format", "mark_directory",
	"limits.header_bytes", "limits.read_timeout", "limits.body_memory", "limits.connections",
}

// RestartNeeded lists the keys that differ and that only a restart can apply.
func RestartNeeded(running, next *Config) []string {
	var keys []string
	after := settingsOf("", next)
	for i, before := range settingsOf("", running) {
		fixed := strings.HasPrefix(before.key, "tls.") || slices.Contains(fixedAtStart, before.key)
		if fixed && !reflect.DeepEqual(before.setting, after[i].setting) {
			keys = append(keys, before.key)
		}
	}
	return keys
}
