package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
	"github.com/licensehook/licensehook/store/sqlite"
)

func TestANewerSchemaIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		w := newWorld(t, b)
		tx, _, err := w.db.Begin(ctx)
		check(must(tx, err).Commit(ctx, nil, db.Statement{SQL: "INSERT INTO schema_versions (version) VALUES (999)"}))
		check(w.Close())
		failsWith(t, failure(store.Open(ctx, b.open(w.place), quiet)), "schema version 999")
	})
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	on(t, onPostgres, func(t *testing.T) {
		b := onPostgres
		place := b.newPlace(t)
		dbs := []store.Database{b.open(place), b.open(place), b.open(place), b.open(place)}
		made := make([]*model.Token, len(dbs))
		together(len(dbs), func(i int) {
			check(store.Upgrade(ctx, dbs[i], quiet))
			s := must(store.Open(ctx, dbs[i], quiet))
			defer s.Close()
			made[i] = must(s.CreateToken(ctx, operator, store.NewToken{Token: model.Token{Hash: []byte{byte(i)}}, OnlyFirst: true}))
		})
		only(slices.DeleteFunc(made, func(token *model.Token) bool { return token == nil }))
	})
}

func TestASourceKeepsItsEnvironment(t *testing.T) {
	each(t, func(w *world) {
		live := w.tuned(withSource(func(s *model.SourceSettings) { s.Environment = "live" }), withQueue("new", newQueue(true, true, "*")))
		refused(w, w.Configure(ctx, live), "ENVIRONMENT_CHANGED")
		w.send("evt_1", "ping", "")
		is(w, "queue after a refused reload", only(everything(w.ListWork, model.WorkFilter{})).Queue, queue)
		w.reopen()
		refused(w, w.CheckSources(ctx, live), "ENVIRONMENT_CHANGED")
		failsWith(w, w.Serve(ctx, live), "set its environment back to sandbox, or give live its own database")
	})
}

func TestAToolBesideTheServerChangesNoWork(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "ping", "")
		w.lease()
		w.put("lic_1")
		w.send("evt_2", "license.revoked", "lic_1")
		w.reopen()
		w.db.clock.Add((secondFetch / 2).Microseconds())
		must(w.EventBody(ctx, operator, key("evt_1")))
		w.configure()
		w.fetchAll()
		is(w, "a grant is still doubted", w.license("lic_1").Access(), model.Unknown)
	})
}

func checkPrivate(t tester, path string) {
	t.Helper()
	for _, file := range must(filepath.Glob(path + "*")) {
		if mode := must(os.Stat(file)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Fatalf("%s has mode %o", file, mode)
		}
	}
}

func TestAFileIsPrivateAndHasOneServer(t *testing.T) {
	on(t, onSQLite, func(t *testing.T) {
		w := newWorld(t, onSQLite)
		checkPrivate(t, w.place)
		names := []string{w.place}
		if link := onSQLite.newPlace(t); os.Symlink(w.place, link) == nil {
			names = append(names, link)
		}
		for _, name := range names {
			failsWith(t, failure(sqlite.Open(name, sqlite.Serve)), "another licensehook is using it")
			failsWith(t, failure(sqlite.Open(name, sqlite.Stopped)), "another licensehook is using it")
			check(must(sqlite.Open(name, sqlite.Shared)).Close())
		}
		check(os.Chmod(w.place, 0o644))
		w.restart()
		checkPrivate(t, w.place)

		odd := filepath.Join(t.TempDir(), "50% of #1 & é.db")
		is(t, "a missing file", errors.Is(failure(sqlite.Open(odd, sqlite.Shared)), fs.ErrNotExist), true)
		w.at(onSQLite, odd).serve().send("evt_1", "ping", "")
		is(t, "an odd name is the file's name", must(os.Stat(odd+"-wal")).Size() > 0, true)
	})
}

func TestAForeignOrDamagedFileIsRefusedAndLeftAlone(t *testing.T) {
	on(t, onSQLite, func(t *testing.T) {
		w := newWorld(t, onSQLite)
		w.sendMany(200, "")
		check(w.Close())
		ours := must(os.ReadFile(w.place))
		foreign := onSQLite.newPlace(t)
		db := must(sql.Open("sqlite", foreign))
		must(db.Exec("CREATE TABLE recipes (name TEXT)"))
		check(db.Close())

		for want, content := range map[string][]byte{
			"belongs to another program": must(os.ReadFile(foreign)),
			"not a database":             bytes.Repeat([]byte("license_id,order_id\n"), 500),
			"malformed":                  ours[:len(ours)/2],
		} {
			path := onSQLite.newPlace(t)
			check(os.WriteFile(path, content, 0o600))
			err := failure(sqlite.Open(path, sqlite.Serve))
			failsWith(t, err, want)
			failsWith(t, err, path)
			is(t, "left alone", bytes.Equal(must(os.ReadFile(path)), content), true)
		}
		failsWith(t, failure(sqlite.Open(t.TempDir(), sqlite.Serve)), "not a file")

		clear(ours[len(ours)-8192:])
		check(os.WriteFile(w.place, ours, 0o600))
		damaged, backup := onSQLite.open(w.place), onSQLite.newPlace(t)
		defer damaged.Close()
		failsWith(t, sqlite.Backup(ctx, damaged, backup), "")
		is(t, "files of a failed backup", must(filepath.Glob(backup+"*")), nil)
	})
}

func TestARenamedSourceKeepsEveryRecord(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		w.advance(0)
		refused(w, w.RenameSource(ctx, operator, shop, other), map[backend]string{onSQLite: "SOURCE_EXISTS", onPostgres: "SERVER_RUNNING"}[w.backend])
		w.db.clock.Add(time.Minute.Microseconds())
		check(w.RenameSource(ctx, operator, shop, "renamed"))
		file := must(sqlite.Open(w.backUp(), sqlite.Shared))
		defer file.Close()
		for _, table := range must(file.Tables(ctx)) {
			if slices.Contains(table.Columns, "source") {
				left := db.Column[int64]("SELECT count(*) FROM "+table.Name+" WHERE source = $1", shop)
				is(w, "left behind in "+table.Name, must(left.First(db.NewSession(ctx, file.Dialect(), file.Read))), 0)
			}
		}
	})
}

func TestAQueryThatFailsBeforeItsFirstRowIsAnError(t *testing.T) {
	on(t, onPostgres, func(t *testing.T) {
		w := newWorld(t, onPostgres)
		type row struct {
			N int64 `db:"n"`
		}
		var rows []*row
		failsWith(t, w.db.Read(ctx, db.Select[row]("SELECT 1 / 0 AS n").Into(&rows)), "division by zero")
		err := w.db.Read(ctx, db.Select[row]("SELECT count(*) AS n FROM pg_terminate_backend(pg_backend_pid())").Into(&rows))
		is(t, "a connection that ends is an outage", errors.Is(err, model.ErrUnavailable), true)
		w.send("evt_1", "ping", "")
	})
}
