package kdpika

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// The headers of a delivery, in net/http's canonical form. The signature covers
// neither HeaderEventID nor HeaderEvent.
const (
	HeaderSignature = "X-Lmp-Signature"
	HeaderEventID   = "X-Lmp-Event-Id"
	HeaderEvent     = "X-Lmp-Event"
)

// UserAgent is what the vendor's sender calls itself. It proves nothing.
const UserAgent = "LMP-Webhooks/1.0"

// The errors of Verify.
var (
	ErrSignatureMissing = errors.New("the signature header is missing")
	ErrSignatureGarbled = errors.New("the signature header is not t=<seconds>,v1=<64 lowercase hex digits>")
	ErrSignatureWrong   = errors.New("the signature matches no secret")
)

// Sign returns the signature header for a body sent at t, in Unix seconds.
func Sign[S ~string](secret S, t int64, body []byte) string {
	digits := strconv.FormatInt(t, 10)
	return "t=" + digits + ",v1=" + hex.EncodeToString(digest(string(secret), digits, body))
}

// Verify checks a signature header, and returns the index of the first secret
// that matches and the header's time in Unix seconds. It does not judge that
// time: see Fresh. An empty secret matches nothing.
func Verify[S ~string](header string, body []byte, secrets []S) (index int, t int64, err error) {
	if strings.TrimSpace(header) == "" {
		return -1, 0, ErrSignatureMissing
	}
	digits, claimed, ok := parseSignature(header)
	if !ok {
		return -1, 0, ErrSignatureGarbled
	}
	for i, secret := range secrets {
		if secret != "" && hmac.Equal(claimed[:], digest(string(secret), digits, body)) {
			// Digits can only be out of range, and then t is the largest int64.
			t, _ = strconv.ParseInt(digits, 10, 64)
			return i, t, nil
		}
	}
	return -1, 0, ErrSignatureWrong
}

// parseSignature wants one t and one v1. It skips fields of other names, so
// that deliveries keep verifying if the vendor adds a second scheme.
func parseSignature(header string) (digits string, sum [sha256.Size]byte, ok bool) {
	var hexSum string
	for field := range strings.SplitSeq(header, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		switch {
		case value == "", name == "t" && digits != "", name == "v1" && hexSum != "":
			return "", sum, false
		case name == "t":
			digits = value
		case name == "v1":
			hexSum = value
		}
	}
	if digits == "" || strings.Trim(digits, "0123456789") != "" ||
		len(hexSum) != 2*len(sum) || strings.ContainsAny(hexSum, "ABCDEF") {
		return "", sum, false
	}
	_, err := hex.Decode(sum[:], []byte(hexSum))
	return digits, sum, err == nil
}

func digest(secret, digits string, body []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	buf := append(append(make([]byte, 0, sha256.Size), digits...), '.')
	mac.Write(buf)
	mac.Write(body)
	return mac.Sum(buf[:0])
}

// ClockOffset is our clock minus t, in whole seconds: positive if t, in Unix
// seconds, lies in the past. It stops at about 292 years either way.
func ClockOffset(t int64, now time.Time) time.Duration {
	const most = math.MaxInt64 / int64(time.Second)
	seconds := now.Unix()
	return time.Duration(seconds-min(max(t, seconds-most), seconds+most)) * time.Second
}

// Fresh reports whether t is at most tolerance away from now.
func Fresh(t int64, now time.Time, tolerance time.Duration) bool {
	return ClockOffset(t, now).Abs() <= tolerance
}
