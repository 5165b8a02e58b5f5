package config

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

// clockPatience is how long a jump of the database's clock must last to be believed.
const clockPatience = time.Minute

// StoreSettings is the part of the configuration that the store needs.
func (c *Config) StoreSettings() model.Settings {
	settings := model.Settings{
		Sources: map[string]model.SourceSettings{}, Queues: map[string]model.QueueSettings{},
		OutageThreshold: c.OutageThreshold, ClockPatience: clockPatience,
		DroppedSources: c.DroppedSources, MarkPaths: MarkPaths(string(c.Database), c.MarkDirectory),
	}
	for name, s := range c.Sources {
		settings.Sources[name] = model.SourceSettings{
			Environment: s.Environment, HasAPIKey: s.APIKey != "", Rate: s.APIRate, FetchTimeout: s.APITimeout,
			SecondFetchDelay: s.SecondFetchDelay, SweepInterval: s.SweepInterval, StaleAfter: s.StaleAfter, MaxPause: s.MaxPause,
		}
	}
	for name, q := range c.Queues {
		settings.Queues[name] = model.QueueSettings{
			Events: q.Events, Sources: q.Sources, OnlyDenials: c.onlyDenials(q), WaitForMapping: q.WaitForMapping, WaitForState: q.WaitForState,
			MaxAttempts: int64(q.MaxAttempts), RetryDelay: q.RetryDelay, MaxRetryDelay: q.MaxRetryDelay,
		}
	}
	return settings
}

// onlyDenials names the sources in which every event that a queue takes is a denying one.
func (c *Config) onlyDenials(q *Queue) (names []string) {
	for name, source := range c.Sources {
		if !slices.ContainsFunc(q.Events, func(pattern string) bool { return !source.Denying(pattern) }) {
			names = append(names, name)
		}
	}
	return names
}

// DefaultMarkDirectory is in the user's cache, which is seldom on the database's volume. It is "" if there is none.
func DefaultMarkDirectory() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "licensehook")
}

// MarkPaths are the files by which an older copy of a database is noticed: one beside a SQLite file, and one in the directory.
func MarkPaths(database, directory string) (paths []string) {
	name := database
	if u, err := url.Parse(database); err == nil && IsPostgres(database) {
		name = u.Host + u.Path + u.Query().Get("search_path")
	} else if !IsPostgres(database) {
		paths = append(paths, database+".mark")
		name, _ = filepath.Abs(database)
	}
	if directory == "" {
		return paths
	}
	return append(paths, filepath.Join(directory, fmt.Sprintf("%.8x.mark", sha256.Sum256([]byte(name)))))
}
