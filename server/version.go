package server

import "runtime/debug"

// version is set by a release build, with -ldflags "-X github.com/licensehook/licensehook/server.version=v1.2.3".
var version string

// Version is the release's name, or else what the Go toolchain recorded of the commit.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
