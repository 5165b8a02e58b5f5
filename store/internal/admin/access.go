package admin

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	tokenColumns = db.ColumnsOf[model.Token]()
	auditColumns = db.ColumnsOf[model.AuditEntry]()
	selectTokens = "SELECT " + tokenColumns.String() + " FROM tokens WHERE "
)

// Tokens finds tokens.
func Tokens(ids []int64) db.Query[*model.Token] {
	return db.Select[model.Token](selectTokens + "id").In(ids)
}

// TokenWithHash finds the token that has a secret.
func TokenWithHash(hash []byte) db.Query[*model.Token] {
	return db.Select[model.Token](selectTokens+"hash = $1", hash)
}

// AllTokens is every token that was ever made.
func AllTokens() db.Stretch { return db.Table("tokens") }

// AddToken stores a new token.
func AddToken(t *model.Token) db.Statement { return db.Insert("tokens", tokenColumns, t) }

// SaveToken stores a changed token.
func SaveToken(t *model.Token) db.Statement { return db.Update("tokens", "id", tokenColumns, t) }

// SignedInAs finds the hash of the token that an unexpired sign-in stands for.
func SignedInAs(hash []byte, now model.Time) db.Query[[]byte] {
	return db.Column[[]byte]("SELECT token_hash FROM sign_ins WHERE hash = $1 AND expires_at > $2", hash, now)
}

// AddSignIn stores a sign-in.
func AddSignIn(hash, tokenHash []byte, expiresAt model.Time) db.Statement {
	return db.Exec("INSERT INTO sign_ins (hash, token_hash, expires_at) VALUES ($1, $2, $3)", hash, tokenHash, expiresAt)
}

// SignedInPerson finds who an unexpired single sign-on is for.
func SignedInPerson(hash []byte, now model.Time) db.Query[*model.Identity] {
	return db.Select[model.Identity]("SELECT name, memberships FROM identities JOIN sign_ins USING (hash) WHERE hash = $1 AND expires_at > $2", hash, now)
}

// AddIdentity says who a sign-in that stands for no token is for.
func AddIdentity(hash []byte, who model.Identity) db.Statement {
	return db.Exec("INSERT INTO identities (hash, name, memberships) VALUES ($1, $2, $3)", hash, who.Name, who.Memberships)
}

// RemoveSignIn ends a sign-in.
func RemoveSignIn(hash []byte) db.Statement {
	return db.Exec("DELETE FROM sign_ins WHERE hash = $1", hash)
}

// RemoveExpiredSignIns deletes the sign-ins that have ended by themselves, and the identities of all that have ended.
func RemoveExpiredSignIns(now model.Time) []db.Statement {
	return []db.Statement{db.Exec("DELETE FROM sign_ins WHERE expires_at < $1", now), db.Exec("DELETE FROM identities WHERE hash NOT IN (SELECT hash FROM sign_ins)")}
}

// AuditOfRequest finds what a request has done.
func AuditOfRequest(key string) db.Query[*model.AuditEntry] {
	return db.Select[model.AuditEntry]("SELECT "+auditColumns.String()+" FROM audit WHERE request_key = $1", key)
}

// AuditEntries finds entries of the audit log.
func AuditEntries(ids []int64) db.Query[*model.AuditEntry] {
	return db.Select[model.AuditEntry]("SELECT " + auditColumns.String() + " FROM audit WHERE id").In(ids)
}

// AddAuditEntry stores an entry.
func AddAuditEntry(e *model.AuditEntry) db.Statement { return db.Insert("audit", auditColumns, e) }

// MatchingAuditEntries is the entries that a filter picks, from the index of the field that is likely to match fewest.
func MatchingAuditEntries(f model.AuditFilter) []db.Stretch {
	by := func(column, value string) db.Stretch {
		return db.Index("audit", "audit_by_"+column).At(column, value)
	}
	narrowed := func(s db.Stretch) db.Stretch {
		return s.Only("action", f.Action).Only("actor", f.Actor).Only("source", f.Source)
	}
	switch {
	case f.Target != "":
		return []db.Stretch{narrowed(by("target", f.Target)), narrowed(by("target_name", f.Target))}
	case f.Action != "":
		return []db.Stretch{by("action", f.Action).Only("actor", f.Actor).Only("source", f.Source)}
	case f.Actor != "":
		return []db.Stretch{by("actor", f.Actor).Only("source", f.Source)}
	case f.Source != "":
		return []db.Stretch{by("source", f.Source)}
	}
	return []db.Stretch{db.Table("audit")}
}

// SetAuditDetail brings the entry of an action that is still running up to date.
func SetAuditDetail(id int64, detail string) db.Statement {
	return db.Exec("UPDATE audit SET detail = $1 WHERE id = $2", detail, id)
}
