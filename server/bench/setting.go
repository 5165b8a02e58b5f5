package main

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// describe records the hardware, the versions and the command.
func (b *bench) describe() error {
	built, err := buildinfo.ReadFile(b.binary)
	if err != nil {
		return fmt.Errorf("-binary: %w", err)
	}
	sync, err := b.syncTime()
	if err != nil {
		return err
	}
	t := &table{title: "Setting", head: []string{"What", "Value"}}
	t.add("Command", "`"+strings.Join(append([]string{"go run ."}, b.args...), " ")+"` in `server/bench`")
	t.add("Date", time.Now().UTC().Format(time.DateOnly))
	t.add("Machine", fmt.Sprintf("%s/%s, %d cores, %s, %.0f GiB", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(),
		procValue("/proc/cpuinfo", "model name"), procMiB("/proc/meminfo", "MemTotal")/1024))
	t.add("Appending 4 KiB and syncing", short(sync))
	t.add("licensehook", built.Main.Version+", "+built.GoVersion)
	if self, ok := debug.ReadBuildInfo(); ok {
		for _, module := range self.Deps {
			if slices.Contains([]string{"github.com/nats-io/nats-server/v2", "github.com/nats-io/nats.go", "github.com/riverqueue/river", "modernc.org/sqlite"}, module.Path) {
				t.add(module.Path, module.Version)
			}
		}
	}
	b.report.setting = t

	full, err := parse(nil)
	sizes := func(o options) string {
		return fmt.Sprintf("rounds %d of %g s, senders %d, licenses %s, events stored %s and %s, backlog %s",
			o.rounds, o.seconds, o.senders, whole(o.licenses), whole(o.small), whole(o.large), whole(o.backlog))
	}
	if t.add("Sizes", sizes(b.options)); sizes(b.options) != sizes(full) {
		b.report.caveat = "**This run did not use the default sizes:** " + sizes(b.options) + "."
	}
	return err
}

func (b *bench) describePostgres(url string) error {
	const name = "PostgreSQL"
	if slices.ContainsFunc(b.report.setting.rows, func(row []string) bool { return row[0] == name }) {
		return nil
	}
	conn, err := pgx.Connect(b.ctx, url)
	if err != nil {
		return err
	}
	b.report.setting.add(name, conn.PgConn().ParameterStatus("server_version")+", on the same cores")
	return conn.Close(b.ctx)
}

// syncTime shows how much a sync costs here. On a disk in memory it is free, and the comparison means nothing.
func (b *bench) syncTime() (time.Duration, error) {
	file, err := os.CreateTemp(b.dir, "")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var took latencies
	for range 100 {
		if _, err := file.Write(filler[:4096]); err != nil {
			return 0, err
		}
		if err := took.time(file.Sync); err != nil {
			return 0, err
		}
	}
	return quantile(took, 0.5), nil
}
