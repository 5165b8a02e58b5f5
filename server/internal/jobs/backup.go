package jobs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store/sqlite"
)

// Only files with these names are ours to remove.
var (
	backupName  = regexp.MustCompile(`^licensehook-\d{8}T\d{6}\.\d{3}Z\.db$`)
	partialName = regexp.MustCompile(`^licensehook-\d{8}T\d{6}\.\d{3}Z\.db\.\w+\.partial(-wal|-shm|-journal)?$`)
)

// backUp writes a new backup, and only then removes the oldest and what a crash left.
func (j *Jobs) backUp(ctx context.Context, settings config.Backup) error {
	if err := os.MkdirAll(settings.Directory, 0o700); err != nil {
		return err
	}
	path := filepath.Join(settings.Directory, "licensehook-"+time.Now().UTC().Format("20060102T150405.000Z")+".db")
	if err := sqlite.Backup(ctx, j.Database, path); err != nil {
		return err
	}
	j.Log.Info("wrote a backup", "file", path)
	files, err := os.ReadDir(settings.Directory)
	kept := 0
	for i := len(files) - 1; i >= 0; i-- {
		name := filepath.Join(settings.Directory, files[i].Name())
		if backupName.MatchString(files[i].Name()) {
			// A lock file means that this one has been served, and may be the live database.
			if _, missing := os.Stat(name + ".lock"); missing == nil {
				continue
			}
			if kept++; kept <= settings.Keep {
				continue
			}
		} else if !partialName.MatchString(files[i].Name()) {
			continue
		}
		err = errors.Join(err, os.Remove(name))
	}
	return err
}
