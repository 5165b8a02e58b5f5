package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store"
)

// maxScrubbedPages is 128 GiB. Below it, a page that begins with a page number cannot be taken for a b-tree's.
const maxScrubbedPages = 1 << 25

// personal are the tables and indexes that hold what Purge and Erase remove.
var personal = []string{
	"bodies", "licenses", "licenses_by_customer", "licenses_by_email", "mappings", "mappings_by_customer",
	"operations", "operation_steps", "work_items", "attempts",
}

// Scrub implements store.Database. Deleted rows are zeroed as they go, but their
// old pages stay in the file until the log is copied over them, and in the log until it is cut.
func (db *DB) Scrub(ctx context.Context) error {
	// One at a time, so that scrubs never take up all the readers.
	db.scrubbing.Lock()
	defer db.scrubbing.Unlock()
	if err := db.clearGaps(ctx); err != nil {
		return err
	}
	for {
		var busy, logged, copied int64
		// The bulk is copied without holding up the writer.
		if err := db.Read(ctx, store.Statement{SQL: "PRAGMA wal_checkpoint(PASSIVE)", Into: []any{&busy, &logged, &copied}}); err != nil {
			return err
		}
		db.writing.Lock()
		// Waiting for a long reader here would hold up deliveries.
		err := db.writer.Run(ctx, store.Statement{SQL: "PRAGMA busy_timeout = 50"},
			store.Statement{SQL: "PRAGMA wal_checkpoint(TRUNCATE)", Into: []any{&busy, &logged, &copied}})
		err = errors.Join(err, db.writer.exec("PRAGMA busy_timeout = 5000"))
		db.writing.Unlock()
		if err != nil || busy == 0 {
			return err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return fmt.Errorf("%w: a backup or another reader keeps deleted rows in the log: %w", store.ErrUnavailable, ctx.Err())
		}
	}
}

// clearGaps zeroes the unused middle of pages. When SQLite moves rows between
// pages it leaves their bytes there, out of secure_delete's reach.
func (db *DB) clearGaps(ctx context.Context) error {
	var pages []int64
	var page, size int64
	var data []byte
	for _, name := range personal {
		err := db.Read(ctx, store.Statement{
			SQL: `SELECT pgno, (SELECT data FROM sqlite_dbpage WHERE sqlite_dbpage.pgno = tree.pgno)
				FROM (SELECT pageno AS pgno FROM dbstat WHERE name = ? AND pagetype <> 'overflow') AS tree`,
			Args: []any{name},
			Into: []any{&page, &data},
			Each: func() {
				if clearGap(data) {
					pages = append(pages, page)
				}
			},
		})
		if err != nil {
			return err
		}
	}
	for some := range slices.Chunk(pages, 256) {
		var updates []store.Statement
		// The pages are read again under the write lock, since they may have changed.
		t, _, err := db.Begin(ctx, store.Statement{SQL: "PRAGMA page_count", Into: []any{&size}}, store.Statement{
			SQL: "SELECT pgno, data FROM sqlite_dbpage WHERE pgno = ANY(?)", Args: []any{some}, Into: []any{&page, &data},
			Each: func() {
				if size < maxScrubbedPages && clearGap(data) {
					updates = append(updates, store.Statement{SQL: "UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", Args: []any{data, page}})
				}
			},
		})
		if err == nil {
			err = t.Commit(ctx, nil, updates...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// clearGap zeroes what lies between a b-tree page's cell pointers and its cells, and reports whether there was anything.
func clearGap(page []byte) bool {
	header := map[byte]int{2: 12, 5: 12, 10: 8, 13: 8}[page[0]]
	from, to := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if header == 0 || from >= to || to > len(page) || slices.Max(page[from:to]) == 0 {
		return false
	}
	clear(page[from:to])
	return true
}
