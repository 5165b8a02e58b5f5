package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// send puts count events through the ingress.
func (b *bench) send(p *product, s series, count int) error {
	if count == 0 {
		return nil
	}
	_, err := load{series: s, senders: b.senders, count: count}.send(b.ctx, p.Ingress)
	return err
}

// quarantine sends authentic events that name no license where they should.
func (b *bench) quarantine(p *product, count int) error {
	s := b.newSeries("license.renewed")
	s.licenses = 0
	_, err := load{series: s, senders: b.senders, count: count, want: http.StatusAccepted}.send(b.ctx, p.Ingress)
	return err
}

func orderID(n int) string    { return fmt.Sprint("order_", n) }
func customerID(n int) string { return fmt.Sprint("customer_", n) }

// mapLicenses imports mappings for the first count licenses.
func (b *bench) mapLicenses(p *product, count int) error {
	rows := make([]*pb.ImportRow, count)
	for n := range rows {
		rows[n] = &pb.ImportRow{LicenseId: licenseID(n), OrderId: orderID(n), LineId: "1", CustomerId: customerID(n)}
	}
	for batch := range slices.Chunk(rows, 1000) {
		reply, err := p.Mappings.ImportMappings(b.ctx, &pb.ImportMappingsRequest{Rows: batch})
		if err != nil {
			return err
		}
		if err := expect("mappings imported", int(reply.Created), len(batch)); err != nil {
			return err
		}
	}
	return nil
}

// operate begins and finishes count operations on the first licenses. One in fifty ends uncertain.
func (b *bench) operate(p *product, callers, count, licenses int) error {
	run := b.newSeries().seed
	return spreadOver(b.ctx, callers, count, func(n int) error {
		begun, err := p.Operations.BeginOperation(b.ctx, &pb.BeginOperationRequest{
			LicenseId: licenseID(n % licenses), Effect: "renewal_email", Reference: fmt.Sprint("invoice_", run, "_", n),
		})
		if err != nil {
			return err
		}
		outcome := pb.Outcome_OUTCOME_SUCCEEDED
		if n%50 == 0 {
			outcome = pb.Outcome_OUTCOME_UNKNOWN
		}
		_, err = p.Operations.FinishOperation(b.ctx, &pb.FinishOperationRequest{Token: begun.Token, Outcome: outcome})
		return errors.Join(expect("decision", begun.Decision, pb.Decision_DECISION_PROCEED), err)
	})
}

// history is the events of a filled database.
func (b *bench) history() series {
	s := b.newSeries()
	s.seed = 1
	return s
}

// mapped is how many licenses have a mapping in a filled database.
func (b *bench) mapped() int { return b.licenses * 9 / 10 }

// filled returns a database with that many events, which lasts for the run.
// Beside them it has every other kind of record, in proportion.
func (b *bench) filled(size int) (string, error) {
	return b.fillOnce("events", size, nil, func(p *product) error {
		w, err := b.newWorkers(p)
		if err != nil {
			return err
		}
		return inOrder(
			func() error { return b.mapLicenses(p, b.mapped()) },
			func() error { return b.send(p, b.history(), size) },
			func() error { return b.quarantine(p, size/500) },
			func() error { return b.operate(p, b.senders, size/100, b.mapped()) },
			func() error { return w.bury(b.ctx, min(size/500, 1000)) },
			func() error { _, err := w.drain(b.ctx, b.workers, size/50); return err },
			// Reading a body makes an audit entry.
			func() error {
				return spreadOver(b.ctx, b.senders, size/500, func(n int) error {
					_, err := p.Inbox.GetEventBody(b.ctx, &pb.GetEventBodyRequest{EventId: b.history().event(n).id})
					return err
				})
			},
		)
	})
}

// filledPostgres is filled on PostgreSQL. It also returns how long the copy took.
func (b *bench) filledPostgres(size int) (url string, took time.Duration, err error) {
	path, err := b.filled(size)
	if err != nil {
		return "", 0, err
	}
	if url, err = b.dataFor(oursPostgres, false); err != nil {
		return "", 0, err
	}
	// The command marks its file as a backup, which the other scenarios could not work on.
	err = b.scoped(func() error {
		file, err := b.dataFor(&contender{filled: path, copied: true}, false)
		if err == nil {
			took, err = timed(func() error { return b.run(nil, "migrate", file, url) })
		}
		return err
	})
	return url, took, err
}

// fillOnce fills a database through the real server, or copies the one that -keep has.
func (b *bench) fillOnce(kind string, size int, env []string, fill func(*product) error) (string, error) {
	name := fmt.Sprintf("%s-%d-over-%d.db", kind, size, b.licenses)
	path, kept := filepath.Join(b.dir, name), filepath.Join(b.keep, name)
	if b.filledPaths[path] {
		return path, nil
	}
	if b.keep != "" {
		if err := copyDatabase(kept, path); !errors.Is(err, fs.ErrNotExist) {
			log.Printf("  copied %s", kept)
			b.filledPaths[path] = err == nil
			return path, err
		}
	}
	log.Printf("  filling %s", name)
	took, err := timed(func() error {
		p, err := b.serve(path, env...)
		if err != nil {
			return err
		}
		return errors.Join(fill(p), p.stop())
	})
	if err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	log.Printf("  filled in %s", short(took))
	if b.filledPaths[path] = true; b.keep != "" {
		err = inOrder(func() error { return os.MkdirAll(b.keep, 0o700) }, func() error { return copyDatabase(path, kept) })
	}
	return path, err
}

// copyDatabase copies the file of a server that stopped cleanly. It syncs, so
// that the copy is not still being written out during a measurement.
func copyDatabase(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if wal, err := os.Stat(from + "-wal"); err == nil && wal.Size() > 0 {
		return fmt.Errorf("%s has a write-ahead log, so its file alone is not the database", from)
	}
	target, err := os.CreateTemp(filepath.Dir(to), "copying-")
	if err != nil {
		return err
	}
	defer os.Remove(target.Name())
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Sync(), target.Close()); err != nil {
		return err
	}
	if err := forgetOrigin(target.Name()); err != nil {
		return err
	}
	return os.Rename(target.Name(), to)
}

// forgetOrigin keeps a copy from being served as a restore, which would hold its work and fetch every license again.
func forgetOrigin(path string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	return errors.Join(onlyError(db.Exec("UPDATE state SET storage = ''")), db.Close())
}

// serveFilled serves a database of that size, or an empty one for 0.
func (b *bench) serveFilled(size int, env ...string) (*product, error) {
	path, err := b.pathOf(size)
	if err != nil {
		return nil, err
	}
	return b.serve(path, env...)
}

func (b *bench) pathOf(size int) (string, error) {
	if size == 0 {
		return b.newPath("licensehook.db")
	}
	return b.filled(size)
}

// warm reads a file into the system's cache, where a server that has run for a while has its indexes.
func warm(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
