// Package migrate makes the schema, and brings an older database up to it.
//
// The stored format's number is in the table schema_versions, where every release looks
// before it opens a database. A format is reached in several steps, which goose keeps track of.
package migrate

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/licensehook/licensehook/store/internal/db"
)

// Format is the stored format that this release reads and writes.
const Format = 2

//go:embed schema format1
var files embed.FS

// steps are never changed once they are released: a new format adds to them.
// Each is one transaction, unless it is resumable, so a run that is killed goes on where it was.
var steps = []step{
	{format: 2, name: "setting the old tables aside", run: setAsideFormat1},
	{format: 2, name: "making the tables", run: script("schema/tables.sql")},
	{format: 2, name: "catching up on the last events", run: script("format1/prepare.sql"), onlyFromFormat1: true},
	{format: 2, name: "copying the records", run: copyFormat1, onlyFromFormat1: true, resumable: true},
	{format: 2, name: "counting the records", run: script("format1/finish.sql"), onlyFromFormat1: true},
	{format: 2, name: "dropping the old tables", run: dropFormat1, onlyFromFormat1: true},
	{format: 2, name: "building the indexes", run: script("schema/indexes.sql")},
}

type step struct {
	// format is the one that it leads to. The first step of each adds that number to schema_versions.
	format                     int64
	name                       string
	run                        func(context.Context, *migration, runner) error
	onlyFromFormat1, resumable bool
}

// runner is a transaction, or for a resumable step the database.
type runner interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

type migration struct {
	dialect db.Dialect
	log     *slog.Logger
}

// ErrEmpty means that no server has used the database yet.
var ErrEmpty = fmt.Errorf("it has no tables yet, which licensehook serve makes: %w", fs.ErrNotExist)

// errOlder means that Run has work to do.
var errOlder = errors.New("only licensehook serve upgrades a database")

// Version returns a database's format, and whether every step towards that format has been made.
func Version(ctx context.Context, engine db.Engine) (format int64, complete bool, err error) {
	s := db.NewSession(ctx, engine.Dialect(), engine.Read)
	tables, err := db.Column[string](s.Dialect.Tables).All(s)
	if err != nil {
		return 0, false, err
	}
	if !slices.Contains(tables, "schema_versions") {
		return 0, false, ErrEmpty
	}
	format, err = db.Column[int64]("SELECT COALESCE(max(version), 0) FROM schema_versions").First(s)
	// Format 1 had no steps.
	if err != nil || format == 1 || format > Format {
		return format, true, err
	}
	made, err := db.Column[int]("SELECT COALESCE(max(version_id), 0) FROM " + goose.DefaultTablename).First(s)
	return format, made == len(steps) || made < len(steps) && steps[made].format > format, err
}

// Check returns why this release cannot use the database as it is, or nil. It changes nothing.
func Check(ctx context.Context, engine db.Engine) error {
	switch format, complete, err := Version(ctx, engine); {
	case err != nil:
		return err
	case format > Format:
		return fmt.Errorf("the database has schema version %d, and this licensehook knows versions up to %d: run the newer licensehook that wrote it, or serve a backup from before the upgrade", format, Format)
	case format < Format:
		return fmt.Errorf("the database has schema version %d, and this licensehook uses version %d: %w, so run this command with the release that serves it", format, Format, errOlder)
	case !complete:
		return fmt.Errorf("the database's upgrade to schema version %d is not finished, and %w: let it finish", Format, errOlder)
	}
	return nil
}

// Run brings a new or older database up to Format. Replicas that start together take turns.
func Run(ctx context.Context, engine db.Engine, log *slog.Logger) error {
	err := Check(ctx, engine)
	if errors.Is(err, ErrEmpty) {
		// There is no progress to tell of.
		log = slog.New(slog.DiscardHandler)
	} else if !errors.Is(err, errOlder) {
		return err
	}
	m := &migration{engine.Dialect(), log}
	began := time.Now()
	err = engine.ChangeSchema(ctx, func(pool *sql.DB) error {
		provider, err := goose.NewProvider(goose.Dialect(m.dialect.GooseName), pool, nil,
			goose.WithGoMigrations(m.gooseSteps()...), goose.WithDisableGlobalRegistry(true))
		if err == nil {
			_, err = provider.Up(ctx)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("migrating to schema version %d, which the next start goes on with: %w", Format, err)
	}
	log.Info("upgraded the database", "schema_version", Format, "took", time.Since(began).Round(time.Millisecond).String())
	return nil
}

func (m *migration) gooseSteps() (all []*goose.Migration) {
	for i, s := range steps {
		run := func(ctx context.Context, r runner) error {
			if s.onlyFromFormat1 {
				if old, err := m.hasTable(ctx, r, "old_state"); err != nil || !old {
					return err
				}
			}
			m.log.Info("upgrading the database", "step", fmt.Sprintf("%d of %d", i+1, len(steps)), "doing", s.name)
			return s.run(ctx, m, r)
		}
		up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error { return run(ctx, tx) }}
		if s.resumable {
			up = &goose.GoFunc{RunDB: func(ctx context.Context, pool *sql.DB) error { return run(ctx, pool) }}
		}
		all = append(all, goose.NewGoMigration(int64(i+1), up, nil))
	}
	return all
}

func (m *migration) hasTable(ctx context.Context, r runner, name string) (has bool, err error) {
	err = r.QueryRowContext(ctx, "SELECT $1 IN ("+m.dialect.Tables+")", name).Scan(&has)
	return has, err
}

// script runs a file of SQL, with the dialect's words filled in.
func script(name string) func(context.Context, *migration, runner) error {
	return func(ctx context.Context, m *migration, r runner) error {
		var text strings.Builder
		if err := template.Must(template.ParseFS(files, name)).Execute(&text, m.dialect); err != nil {
			return err
		}
		_, err := r.ExecContext(ctx, text.String())
		return err
	}
}
