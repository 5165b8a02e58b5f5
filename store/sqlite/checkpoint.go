package sqlite

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/licensehook/licensehook/store/internal/db"
)

const (
	// checkpointPages is how long the log grows before it is copied into the
	// file. A page that is written many times meanwhile is copied once.
	checkpointPages = 24000
	// fewPages are copied quickly enough for the writer to wait.
	fewPages = 200
	pageSize = 4096
)

// checkpointer copies the log into the file beside the writer, so that no delivery waits for the bulk of it.
type checkpointer struct {
	db        *DB
	conn      *statements
	committed chan struct{}
	stop      context.CancelFunc
	stopped   chan struct{}
	// report, once set, hears how each attempt went.
	report atomic.Pointer[func(work string, err error)]
}

func startCheckpointer(d *DB) (*checkpointer, error) {
	if err := d.writer.exec("PRAGMA wal_autocheckpoint = 0"); err != nil {
		return nil, err
	}
	conn, err := connectOne(d.dsn("cache_size(16)"))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &checkpointer{db: d, conn: conn, committed: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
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
			// A failure loses nothing, but the log grows until it is mended.
			err := c.copyLog()
			if report := c.report.Load(); report != nil {
				(*report)("checkpoints", err)
			}
			time.Sleep(10 * time.Millisecond)
		case <-ctx.Done():
			return
		}
	}
}

// logState is what a checkpoint says of the log, in pages.
type logState struct {
	Busy   bool  `db:"busy"`
	Pages  int64 `db:"log"`
	Copied int64 `db:"checkpointed"`
}

// checkpoint copies the log into the file in one of SQLite's modes, of which NOOP only looks.
func checkpoint(ctx context.Context, conn *statements, mode string) (logState, error) {
	var states []*logState
	if err := conn.run(ctx, db.Select[logState]("PRAGMA wal_checkpoint("+mode+")").Into(&states)); err != nil {
		return logState{}, err
	}
	return *states[0], nil
}

func (c *checkpointer) copyLog() error {
	c.db.checkpointing.Lock()
	defer c.db.checkpointing.Unlock()
	ctx := context.Background()
	info, err := c.db.guard.file.Stat()
	if err != nil {
		return err
	}
	// A log that far outgrew its file could fill a small disk, and leave no room to be copied.
	enough := min(max(4*info.Size()/pageSize, 2*fewPages), checkpointPages)
	log, err := checkpoint(ctx, c.conn, "NOOP")
	if err != nil || log.Pages < enough || log.Pages == log.Copied {
		return err
	}
	if err := c.db.checkGuard(); err != nil {
		return err
	}
	for pass := 0; pass == 0 || pass < 4 && log.Pages-log.Copied >= fewPages; pass++ {
		// A long reader, such as a backup, may allow no progress at all.
		if after, err := checkpoint(ctx, c.conn, "PASSIVE"); err != nil || after.Copied <= log.Copied {
			return err
		}
		// SQLite itself syncs the file only in the pass that completes the log.
		if err := c.db.guard.file.Sync(); err != nil {
			return err
		}
		if log, err = checkpoint(ctx, c.conn, "NOOP"); err != nil {
			return err
		}
	}
	// The log starts over only if it is copied to its end, which takes a moment without writes.
	c.db.writing.Lock()
	defer c.db.writing.Unlock()
	_, err = c.db.finishLog(ctx, c.conn, "PASSIVE")
	return err
}

func (c *checkpointer) close() error {
	c.stop()
	<-c.stopped
	return c.conn.close()
}
