package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Secret is text that fmt, slog and JSON show as [redacted]. Convert it to a
// string to use it.
type Secret string

const redacted = "[redacted]"

// Format implements fmt.Formatter, which covers every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue implements slog.LogValuer.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText covers a Secret inside a struct that is logged as JSON.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

const maxSecretBytes = 16 << 10

// parseSecret drops what editors and echo add: a byte order mark and line ends.
func parseSecret(text string) (Secret, error) {
	secret := Secret(strings.TrimRight(strings.TrimPrefix(text, "\uFEFF"), "\r\n"))
	return secret, secret.check()
}

// ReadSecret reads a secret from a file. Its error leaves out the path, in case
// the secret itself was given in its place.
func ReadSecret(path string) (Secret, error) {
	data, err := readAtMost(path, maxSecretBytes)
	if err != nil {
		return "", fmt.Errorf("names a file that cannot be read: %w", err)
	}
	secret, err := parseSecret(string(data))
	if err != nil {
		return "", fmt.Errorf("names a file whose text %w", err)
	}
	return secret, nil
}

// placeholder matches what shells, Compose, Kubernetes, templates and Windows should have replaced: ${A}, $(A), {{ a }}, and $A, %A% or <a> as a whole part.
var placeholder = regexp.MustCompile(`\$\{\w+([:?-][^}]*)?\}|\$\(\w+\)|\{\{[ .-].*\}\}|^\{\{.*\}\}$|(^|[:/=@])(\$[A-Z][A-Z0-9_]+|%[A-Z][A-Z_]{2,}%|<[\w -]+>)($|[:/@&?])`)

// check refuses what a slip in copying leaves behind. Trimming it would be a
// guess, and keeping it would fail every delivery with no hint of why.
func (s Secret) check() error {
	const quotes = "\"'`‘’“”"
	text := string(s)
	switch {
	case text == "":
		return errors.New("is empty")
	case !utf8.ValidString(text):
		return errors.New("is not UTF-8; save it as UTF-8")
	case strings.TrimSpace(text) != text:
		return errors.New("begins or ends with a space; remove it")
	case strings.TrimLeft(text, quotes) != text && strings.TrimRight(text, quotes) != text:
		return errors.New("has quotes around it; remove them")
	case placeholder.MatchString(text):
		return errors.New("holds a placeholder that nothing has filled in, and licensehook expands none; give the value itself, or name a file that holds it")
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
		return errors.New("holds a line break or an invisible character; it must be one line of plain text")
	}
	return nil
}

// readAtMost returns errors that do not name the path.
func readAtMost(path string, limit int64) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return data, err
}
