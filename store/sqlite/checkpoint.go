package sqlite

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/licensehook/licensehook/store"
)

const (
	// checkpointPages is how long the log grows before it is copied into the
	// file. A page that is written many times meanwhile is copied once.
	checkpointPages = 8000
	// fewPages are copied quickly enough for the writer to wait.
	fewPages = 200
	pageSize = 4096
)

// checkpointer copies the log into the file beside the writer, so that no delivery waits for the bulk of it.
type checkpointer struct {
	db   *DB
	conn *conn
	// file is for syncing. It is closed after every connection, because closing it drops their locks.
	file      *os.File
	committed chan struct{}
	stop      context.CancelFunc
	stopped   chan struct{}
}

func startCheckpointer(db *DB) (*checkpointer, error) {
	if err := db.writer.exec("PRAGMA wal_autocheckpoint = 0"); err != nil {
		return nil, err
	}
	conn, err := connect(db.dsn("synchronous(FULL)", "fullfsync(ON)", "cache_size(16)"))
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(db.path, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, conn.close())
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &checkpointer{db, conn, file, make(chan struct{}, 1), stop, make(chan struct{})}
	go c.run(ctx)
	return c, nil
}

func (c *checkpointer) noteCommit() {
	select {
	case c.committed <- struct{}{}:
	default:
	}
}

func (c *checkpointer) run(ctx context.Context) {
	defer close(c.stopped)
	for {
		select {
		case <-c.committed:
			// A failure loses nothing: the log stays, and the writer reports a disk that is full.
			_ = c.checkpoint()
			time.Sleep(10 * time.Millisecond)
		case <-ctx.Done():
			return
		}
	}
}

func (c *checkpointer) checkpoint() error {
	var busy, logged, copied int64
	pass := func(mode string) error {
		return c.conn.Run(context.Background(), store.Statement{SQL: "PRAGMA wal_checkpoint(" + mode + ")", Into: []any{&busy, &logged, &copied}})
	}
	info, err := c.file.Stat()
	if err != nil {
		return err
	}
	// A log that outgrew its file could fill a small disk, and leave no room to be copied.
	if err := pass("NOOP"); err != nil || logged < min(max(info.Size()/pageSize, 2*fewPages), checkpointPages) || logged == copied {
		return err
	}
	for range 4 {
		before := copied
		// A long reader, such as a backup, may allow no progress at all.
		if err := pass("PASSIVE"); err != nil || copied <= before {
			return err
		}
		// SQLite itself syncs the file only in the pass that completes the log.
		if err := errors.Join(c.file.Sync(), pass("NOOP")); err != nil {
			return err
		}
		if logged-copied < fewPages {
			break
		}
	}
	// The log starts over only if it is copied to its end, which takes a moment without writes.
	c.db.writing.Lock()
	defer c.db.writing.Unlock()
	return pass("PASSIVE")
}

// close leaves the file for the caller to close last.
func (c *checkpointer) close() error {
	c.stop()
	<-c.stopped
	return c.conn.close()
}
