package model

import (
	"slices"
	"strings"
	"time"
)

// State is the one row that every transaction reads first.
type State struct {
	ID int64 `db:"id"`
	// LastID is the last ID that any record was given.
	LastID int64 `db:"last_id"`
	// AliveAt is when a server last said that it was running.
	AliveAt Time `db:"alive_at"`
	// BackupAt is set in a backup, and holds all work until its restore is confirmed.
	BackupAt Time `db:"backup_at"`
	// RestoreSign says how we know of a restore, unless it is from the stamp on a backup.
	RestoreSign string `db:"restore_sign"`
	// RestoredAt is 0 in a backup that no server has started on. RestoreID is an ID from that start.
	RestoredAt Time  `db:"restored_at"`
	RestoreID  int64 `db:"restore_id"`
	// ErasedBy is an ID from the latest erasure whose bytes may linger in the file, or 0.
	ErasedBy int64 `db:"erased_by"`
	History
}

// NewID returns the next ID of any table. IDs rise in commit order. They are
// at least the time only so that a restored database reuses none: they are not times.
func (s *State) NewID(now Time) int64 {
	s.LastID = max(s.LastID+1, int64(now))
	return s.LastID
}

// AuditEntry is one action by a person.
type AuditEntry struct {
	ID      int64  `db:"id"`
	At      Time   `db:"happened_at"`
	Actor   string `db:"actor"`
	TokenID int64  `db:"token_id"`
	Action  string `db:"action"`
	Source  string `db:"source"`
	Target  string `db:"target"`
	Detail  string `db:"detail"`
	Note    string `db:"note"`
	// TargetName is what people call a target that is a number: a token's name, or a quarantine entry's event ID.
	TargetName string `db:"target_name"`
	RequestKey string `db:"request_key"`
}

// AuditFilter picks audit entries. An empty field matches any.
type AuditFilter struct{ Source, Actor, Action, Target string }

// Token is a bearer token, of which only the hash is kept.
type Token struct {
	ID     int64  `db:"id"`
	Hash   []byte `db:"hash"`
	Name   string `db:"name"`
	Role   string `db:"role"`
	Source string `db:"source"`
	// QueueNames has spaces between the names.
	QueueNames string `db:"queues"`
	CreatedAt  Time   `db:"created_at"`
	ExpiresAt  Time   `db:"expires_at"`
	RevokedAt  Time   `db:"revoked_at"`
}

// Queues are the only queues that the token may use, or none for all.
func (t *Token) Queues() []string { return strings.Fields(t.QueueNames) }

// Identity is a person as their single sign-on provider describes them.
type Identity struct {
	// Name is what the audit log calls them.
	Name string `db:"name"`
	// Memberships are those of their groups and addresses that the configuration names, with line breaks between them.
	Memberships string `db:"memberships"`
}

// Job is background work that one replica at a time runs.
type Job struct {
	Name string `db:"name"`
	// HeldUntil is when a running job is taken to have died with its replica.
	HeldUntil Time   `db:"held_until"`
	RanAt     Time   `db:"ran_at"`
	Secret    int64  `db:"token"`
	LastError string `db:"last_error"`
}

const (
	// JobHold is how long a running job's hold lasts unless it is renewed.
	JobHold = 15 * time.Second
	// jobRetry is the longest that a failed job waits.
	jobRetry = 5 * time.Minute
)

// Due reports whether nobody is running the job, and nobody has within the interval.
func (j *Job) Due(interval time.Duration, now Time) bool {
	if j.LastError != "" {
		interval = min(interval, jobRetry)
	}
	// Times too far ahead are from a clock that has since been put back.
	held := now < j.HeldUntil && j.HeldUntil <= now.Add(JobHold)
	recent := j.RanAt <= now && now < j.RanAt.Add(interval)
	return !held && !recent
}

// Notice is trouble that was announced, and whose end will be.
type Notice struct {
	Name  string `db:"name"`
	Title string `db:"title"`
	// GoneSince is when the trouble was first found gone, or 0.
	GoneSince Time `db:"gone_since"`
	// Count is how many things it concerns, as far as people know.
	Count int64 `db:"n"`
	// ToldAt is when it was last announced, and Repeats how often that has happened again because it grew.
	ToldAt  Time  `db:"told_at"`
	Repeats int64 `db:"repeats"`
}

// describeFilter puts pairs of a name and a value into words for the audit log, and leaves out those with no value.
func describeFilter(pairs ...string) string {
	var parts []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			parts = append(parts, pair[0]+" "+pair[1])
		}
	}
	return strings.Join(parts, ", ")
}
