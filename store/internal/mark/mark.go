// Package mark keeps the number of a database's last commit in a file outside the database.
// A database whose own number is lower has been replaced by an older copy.
//
// The file is written after the commit and never synced. So it can be behind after a
// loss of power, which raises no false alarm, and it is never ahead.
package mark

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/djherbis/times"

	"github.com/licensehook/licensehook/store/model"
)

// layout is the mark and the file's own birth time. It has one length, so that a write replaces all of it.
const layout = "%020d %020d\n"

// Read returns what the files say together. One that is missing or unreadable says nothing.
func Read(paths []string) (seen model.Seen) {
	for _, path := range paths {
		var mark, born int64
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = fmt.Sscanf(string(text), layout, &mark, &born)
		}
		if err == nil {
			seen.Mark, seen.MarkReplaced = max(seen.Mark, mark), seen.MarkReplaced || born != BirthOf(path)
		}
	}
	return seen
}

// BirthOf is when a file was made in nanoseconds, or 0 if its file system does not say. Inode numbers get reused, and this does not.
func BirthOf(path string) int64 {
	if found, err := times.Stat(path); err == nil && found.HasBirthTime() {
		return found.BirthTime().UnixNano()
	}
	return 0
}

// File is a mark that is being kept.
type File struct {
	Path string

	open   *os.File
	born   int64
	madeAt time.Time
}

// Write stores a mark. About once a second it makes the file anew, so that an
// older copy which is written over it gives itself away by naming another birth time.
func (f *File) Write(mark int64) error {
	if time.Since(f.madeAt) >= time.Second {
		return f.replace(mark)
	}
	_, err := f.open.WriteAt(fmt.Appendf(nil, layout, mark, f.born), 0)
	return err
}

func (f *File) replace(mark int64) error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(f.Path), "."+filepath.Base(f.Path)+"-")
	if err != nil {
		return err
	}
	born := BirthOf(next.Name())
	_, err = fmt.Fprintf(next, layout, mark, born)
	// Windows renames no file that is open.
	if err = errors.Join(err, next.Close(), f.Close()); err == nil {
		err = os.Rename(next.Name(), f.Path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(next.Name()))
	}
	if f.open, err = os.OpenFile(f.Path, os.O_WRONLY, 0); err == nil {
		f.born, f.madeAt = born, time.Now()
	}
	return err
}

// Close closes the file. A later Write makes it anew.
func (f *File) Close() error {
	open := f.open
	if f.open, f.madeAt = nil, (time.Time{}); open == nil {
		return nil
	}
	return open.Close()
}
