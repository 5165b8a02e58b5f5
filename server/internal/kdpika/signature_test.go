package kdpika

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	signedBody = `{"id":"evt_1","event":"license.restored"}`
	// printf '1700000000.%s' "$signedBody" | openssl dgst -sha256 -hmac whsec_test
	opensslSum = "3244ba079c60d767d08b4d61b68d502de7371ebff766c5045883065d2a145d72"
	// The same for t=01700000000 and for t=99999999999999999999.
	paddedSum  = "0ebfb23a29552243eb556ad6ae2863b183296a0ac7fc3ccbc70f10839115d22c"
	hugeSum    = "5a07bfa13ebaad71705a07fc304d0eb895ceb99f9455949e098d3663a6e37eab"
	goodHeader = "t=1700000000,v1=" + opensslSum
)

func TestSignAgreesWithOpenSSL(t *testing.T) {
	if got := Sign("whsec_test", 1700000000, []byte(signedBody)); got != goodHeader {
		t.Fatalf("got %s, want %s", got, goodHeader)
	}
}

var headerCases = []struct {
	name, header string
	t            int64
	err          error
}{
	{"as documented", goodHeader, 1700000000, nil},
	{"other order, spaces", "v1=" + opensslSum + " , t=1700000000", 1700000000, nil},
	{"a second scheme", goodHeader + ",v2=abc", 1700000000, nil},
	{"digits signed as sent", "t=01700000000,v1=" + paddedSum, 1700000000, nil},
	{"beyond int64", "t=99999999999999999999,v1=" + hugeSum, math.MaxInt64, nil},
	{"empty", "", 0, ErrSignatureMissing},
	{"blank", " ", 0, ErrSignatureMissing},
	{"no t", "v1=" + opensslSum, 0, ErrSignatureGarbled},
	{"no v1", "t=1700000000", 0, ErrSignatureGarbled},
	{"only the sum", opensslSum, 0, ErrSignatureGarbled},
	{"two t", "t=1," + goodHeader, 0, ErrSignatureGarbled},
	{"two v1", goodHeader + ",v1=" + opensslSum, 0, ErrSignatureGarbled},
	{"negative t", "t=-1700000000,v1=" + opensslSum, 0, ErrSignatureGarbled},
	{"signed t", "t=+1700000000,v1=" + opensslSum, 0, ErrSignatureGarbled},
	{"fractional t", "t=1700000000.0,v1=" + opensslSum, 0, ErrSignatureGarbled},
	{"short sum", goodHeader[:len(goodHeader)-2], 0, ErrSignatureGarbled},
	{"long sum", goodHeader + "00", 0, ErrSignatureGarbled},
	{"upper case", "t=1700000000,v1=" + strings.ToUpper(opensslSum), 0, ErrSignatureGarbled},
	{"not hex", "t=1700000000,v1=" + strings.Repeat("z", 64), 0, ErrSignatureGarbled},
	{"other t", "t=1700000001,v1=" + opensslSum, 0, ErrSignatureWrong},
	{"t padded after signing", "t=01700000000,v1=" + opensslSum, 0, ErrSignatureWrong},
}

func TestVerify(t *testing.T) {
	for _, c := range headerCases {
		index, at, err := Verify(c.header, []byte(signedBody), []string{"whsec_new", "whsec_test"})
		if !errors.Is(err, c.err) || at != c.t || (index == 1) != (c.err == nil) {
			t.Errorf("%s: got secret %d, t %d, %v; want t %d, %v", c.name, index, at, err, c.t, c.err)
		}
	}
}

func TestEmptySecretVerifiesNothing(t *testing.T) {
	if _, _, err := Verify(Sign("", 1, nil), nil, []string{""}); !errors.Is(err, ErrSignatureWrong) {
		t.Fatalf("got %v", err)
	}
}

func TestFreshness(t *testing.T) {
	const seconds = 1700000000
	const most = math.MaxInt64 / time.Second * time.Second
	now := time.Unix(seconds, 999_999_999)
	for _, c := range []struct {
		t      int64
		offset time.Duration
		fresh  bool
	}{
		{seconds, 0, true},
		{seconds - 300, 300 * time.Second, true},
		{seconds + 300, -300 * time.Second, true},
		{seconds - 301, 301 * time.Second, false},
		{seconds + 301, -301 * time.Second, false},
		{seconds * 1000, -most, false},
		{math.MaxInt64, -most, false},
		{math.MinInt64, most, false},
	} {
		if offset, fresh := ClockOffset(c.t, now), Fresh(c.t, now, 300*time.Second); offset != c.offset || fresh != c.fresh {
			t.Errorf("t=%d: got %v, fresh %v; want %v, %v", c.t, offset, fresh, c.offset, c.fresh)
		}
	}
}

func TestOnlyTheSignedBytesVerify(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfNDistinct(rapid.StringMatching(`[!-~]{1,80}`), 1, 4, rapid.ID).Draw(t, "secrets")
		signer := rapid.IntRange(0, len(secrets)-1).Draw(t, "signer")
		body := rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "body")
		at := rapid.Int64Min(0).Draw(t, "t")
		header := Sign(secrets[signer], at, body)

		if index, got, err := Verify(header, body, secrets); index != signer || got != at || err != nil {
			t.Fatalf("got secret %d, t %d, %v", index, got, err)
		}
		if _, _, err := Verify(header, body, slices.Delete(slices.Clone(secrets), signer, signer+1)); !errors.Is(err, ErrSignatureWrong) {
			t.Fatalf("without its secret: %v", err)
		}
		signed := append([]byte(header), body...)
		signed[rapid.IntRange(0, len(signed)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		if _, _, err := Verify(string(signed[:len(header)]), signed[len(header):], secrets); err == nil {
			t.Fatal("verified with one bit flipped")
		}
	})
}

func FuzzVerify(f *testing.F) {
	for _, c := range headerCases {
		f.Add(c.header, []byte(signedBody))
	}
	f.Fuzz(func(t *testing.T, header string, body []byte) {
		index, at, err := Verify(header, body, []string{"whsec_test"})
		if err != nil {
			if !errors.Is(err, ErrSignatureMissing) && !errors.Is(err, ErrSignatureGarbled) && !errors.Is(err, ErrSignatureWrong) {
				t.Fatalf("unknown error %v", err)
			}
			return
		}
		// The fuzzer cannot compute an HMAC, so it must have kept one of the seeds'.
		kept := slices.ContainsFunc([]string{opensslSum, paddedSum, hugeSum}, func(sum string) bool { return strings.Contains(header, sum) })
		if !kept || string(body) != signedBody || index != 0 || (at != 1700000000 && at != math.MaxInt64) {
			t.Fatalf("verified %q over %q as t=%d", header, body, at)
		}
	})
}
