package model

// Origin is where a database's data lies, as far as its engine can tell. Either field may be "" for unknown.
type Origin struct {
	// Storage differs for a copy: it is a file's birth time, or the IDs of a PostgreSQL cluster, database and table.
	Storage string `db:"storage"`
	// Timeline changes when PostgreSQL fails over, and when it is recovered to a point in time.
	Timeline string `db:"timeline"`
}

// History lets a database be told from an older copy of itself.
type History struct {
	// Origin is where it was last served.
	Origin
	// Mark rises with each commit of a server. Tools leave it alone, so that they cannot make an old copy look recent.
	Mark int64 `db:"mark"`
	// MarkAtSwitch is what Mark was when its present timeline was first served.
	MarkAtSwitch int64 `db:"mark_at_switch"`
}

// Seen is what a server knows of its database from outside that database.
type Seen struct {
	// Mark is that of the last commit.
	Mark int64
	// Running means that this process made that commit, on Timeline. Otherwise Mark is from a file.
	Running  bool
	Timeline string
	// MarkReplaced means that such a file was itself overwritten with a copy.
	MarkReplaced bool
}

// WentBack returns the sign that the database may lack commits which were answered, or "" if there is none.
func (s *State) WentBack(found Origin, seen Seen) string {
	switched := s.Timeline != "" && s.Timeline != found.Timeline
	// Another replica may have been first on the new timeline, and raised Mark since.
	switchedBefore := seen.Running && seen.Timeline != found.Timeline && !switched
	switch {
	case s.AliveAt == 0 && !seen.Running:
		// It is new.
		return ""
	case s.Storage != "" && s.Storage != found.Storage, seen.MarkReplaced:
		return "it is a copy of the database that was last served"
	case seen.Mark > s.Mark, switchedBefore && seen.Mark > s.MarkAtSwitch:
		return "it lacks commits that a server has made"
	case switched && !seen.Running:
		return "PostgreSQL failed over or was recovered while this server was not running"
	}
	return ""
}

// NoteWentBack makes the database a backup of the last moment at which it is known to have been served.
func (s *State) NoteWentBack(sign string) {
	if s.BackupAt == 0 {
		s.BackupAt, s.RestoreSign = max(s.AliveAt, 1), sign
	}
	s.RestoredAt = 0
}

// NoteRestore notes that a backup is being served. Its mark passes any that the lost commits had, so that it is found only once.
func (s *State) NoteRestore(now Time) {
	s.RestoredAt, s.RestoreID, s.AliveAt = now, s.NewID(now), now
	s.Mark = max(s.Mark+1, int64(now))
	s.MarkAtSwitch = s.Mark
}

// NoteOrigin notes where the database is served now.
func (h *History) NoteOrigin(found Origin) {
	if h.Timeline != found.Timeline {
		h.MarkAtSwitch = h.Mark
	}
	h.Origin = found
}
