package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"

	"github.com/moby/sys/mountinfo"
	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// A database is its file and its log together, and SQLite does not notice when one of them is swapped or removed.
//
// So each time that the log has been copied into the file, we raise a number in the header: the generation.
// That write starts the next log. The file's generation is therefore the log's, or one less.

const (
	getGeneration = "PRAGMA user_version"
	// generationOffset is where SQLite's file format keeps it.
	generationOffset = 60
)

// checkFiles runs before the database is opened for writing, which would copy a foreign log into the file.
func (d *DB) checkFiles() error {
	if alone, err := mountinfo.Mounted(d.path); err == nil && alone {
		return errors.New("it is mounted by itself, so its log, which holds the latest events, would be kept elsewhere: mount the folder that holds it")
	}
	if log, err := os.Stat(d.path + "-wal"); errors.Is(err, fs.ErrNotExist) || err == nil && log.Size() == 0 {
		return nil
	}
	// The file comes second, since a running server may move both on.
	withLog, err := d.readGeneration(url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}})
	alone, errAlone := d.readGeneration(url.Values{"mode": {"ro"}, "immutable": {"1"}})
	fault, _ := errors.AsType[*sqlite.Error](err)
	garbled := fault != nil && fault.Code()&0xff == lib.SQLITE_CORRUPT
	if errAlone == nil && (garbled || err == nil && (alone < withLog-1 || d.lock != nil && alone > withLog)) {
		return fmt.Errorf("%s-wal does not fit this file, and would damage it: if it is left from a database that this one replaced, move it and %[1]s-shm aside", d.path)
	}
	// Any other fault is named when the database is opened.
	return nil
}

func (d *DB) readGeneration(query url.Values) (int64, error) {
	conn, err := connectOne(d.url(query))
	if err != nil {
		return 0, err
	}
	generation, err := db.Column[int64](getGeneration).First(db.NewSession(context.Background(), d.Dialect(), conn.run))
	return generation, errors.Join(err, conn.close())
}

// guard is how a server's files were when it opened them.
type guard struct {
	// file is closed after every connection, because closing it drops their locks.
	file       *os.File
	opened     map[string]fs.FileInfo
	generation int64
}

func (d *DB) startGuard() (err error) {
	g := &guard{opened: map[string]fs.FileInfo{}}
	if g.file, err = os.OpenFile(d.path, os.O_RDWR, 0); err != nil {
		return err
	}
	d.guard = g
	if g.generation, err = db.Column[int64](getGeneration).First(db.NewSession(context.Background(), d.Dialect(), d.writer.run)); err != nil {
		return err
	}
	// Two rounds leave behind any copy that was taken before this start.
	for range 2 {
		if _, err := d.finishLog(context.Background(), d.writer, "PASSIVE"); err != nil {
			return err
		}
	}
	for _, path := range []string{d.path, d.path + "-wal"} {
		if g.opened[path], err = os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// finishLog copies the log into the file while the caller keeps writes out. If that was all of it, the next generation begins.
func (d *DB) finishLog(ctx context.Context, conn *statements, mode string) (done bool, err error) {
	log, err := checkpoint(ctx, conn, mode)
	if done = err == nil && !log.Busy && log.Pages == log.Copied; !done || d.guard == nil {
		return done, err
	}
	// It is not worth preparing a statement that runs once.
	if _, err := d.writer.conn.ExecContext(context.Background(), fmt.Sprintf("%s = %d", getGeneration, d.guard.generation+1)); err != nil {
		return done, classify(err)
	}
	d.guard.generation++
	return done, nil
}

// checkGuard keeps our log from being copied into a file that has overwritten ours.
func (d *DB) checkGuard() error {
	if d.guard == nil {
		return nil
	}
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.guard.checkHeader()
}

func errGone(path string) error {
	return fmt.Errorf("%w: %s was deleted or replaced while it was being served: stop the server, put the database's files right, and start it again", model.ErrUnavailable, path)
}

// checkHeader notices a copy over the file, which leaves it the same file.
func (g *guard) checkHeader() error {
	var header [4]byte
	if _, err := g.file.ReadAt(header[:], generationOffset); err != nil || int64(binary.BigEndian.Uint32(header[:])) < g.generation-1 {
		return errGone(g.file.Name())
	}
	return nil
}

// checkCommit returns an error if what writer has just committed went to a file that the next start will not find.
func (g *guard) checkCommit(writer *statements) error {
	if err := g.checkHeader(); err != nil {
		return err
	}
	for path, opened := range g.opened {
		if now, err := os.Stat(path); err != nil || !os.SameFile(now, opened) {
			if path == g.file.Name() {
				return errGone(path)
			}
			// A deleted log can still be read through us, so what it holds is saved into the file.
			_, err := checkpoint(context.Background(), writer, "PASSIVE")
			return errors.Join(errGone(path), err)
		}
	}
	return nil
}
