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

// RemoveSignIn ends a sign-in.
func RemoveSignIn(hash []byte) db.Statement {
	return db.Exec("DELETE FROM sign_ins WHERE hash = $1", hash)
}

// RemoveExpiredSignIns deletes the sign-ins that have ended by themselves.
func RemoveExpiredSignIns(now model.Time) db.Statement {
	return db.Exec("DELETE FROM sign_ins WHERE expires_at < $1", now)
}

// AuditEntries finds entries of the audit log.
func AuditEntries(ids []int64) db.Query[*model.AuditEntry] {
	return db.Select[model.AuditEntry]("SELECT " + auditColumns.String() + " FROM audit WHERE id").In(ids)
}

// AddAuditEntry stores an entry.
func AddAuditEntry(e *model.AuditEntry) db.Statement { return db.Insert("audit", auditColumns, e) }

// MatchingAuditEntries is the entries that a filter picks, from the index of the field that is likely to match fewest.
func MatchingAuditEntries(f model.AuditFilter) db.Stretch {
	by := func(column, value string) db.Stretch { return db.Index("audit", "audit_by_"+column).At(column, value) }
	switch {
	case f.Target != "":
		return by("target", f.Target).Only("action", f.Action).Only("actor", f.Actor).Only("source", f.Source)
	case f.Action != "":
		return by("action", f.Action).Only("actor", f.Actor).Only("source", f.Source)
	case f.Actor != "":
		return by("actor", f.Actor).Only("source", f.Source)
	case f.Source != "":
		return by("source", f.Source)
	}
	return db.Table("audit")
}

// SetAuditDetail brings the entry of an action that is still running up to date.
func SetAuditDetail(id int64, detail string) db.Statement {
	return db.Exec("UPDATE audit SET detail = $1 WHERE id = $2", detail, id)
}
