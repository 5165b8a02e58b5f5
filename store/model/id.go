package model

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxIDBytes is the longest ID or name.
const MaxIDBytes = 256

// IDFault says why text cannot be an ID or a name, or "" if it can. Deliveries,
// the API and imports all ask here, so what one of them stores the others can name.
func IDFault(text string) string {
	switch {
	case len(text) > MaxIDBytes:
		return fmt.Sprintf("is %d bytes long, and the limit is %d", len(text), MaxIDBytes)
	// Decoders turn invalid bytes into RuneError, which would make two different IDs equal.
	case strings.ContainsRune(text, utf8.RuneError):
		return "is not valid UTF-8"
	case strings.ContainsFunc(text, unicode.IsControl):
		return "holds a control character"
	// "INV-1 " would be another effect than "INV-1", and nobody would see why.
	case text != strings.TrimSpace(text):
		return "starts or ends with a space"
	}
	return ""
}

// FormatToken joins a record's ID and the secret of one lease or hold on it.
func FormatToken(id, secret int64) string {
	return strconv.FormatInt(id, 36) + "." + strconv.FormatInt(secret, 36)
}

// ParseToken is the reverse of FormatToken. It returns zeros for text that is no token.
func ParseToken(token string) (id, secret int64) {
	first, second, _ := strings.Cut(token, ".")
	id, idErr := strconv.ParseInt(first, 36, 64)
	secret, secretErr := strconv.ParseInt(second, 36, 64)
	if idErr != nil || secretErr != nil || secret == 0 {
		return 0, 0
	}
	return id, secret
}
