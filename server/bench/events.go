package main

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"slices"
)

const (
	secret     = "made-up-signing-secret"
	adminToken = "made-up-admin-token"
	// plainEvent is about no license, so its work is ready at once.
	plainEvent = "payment.succeeded"
	usualSize  = 600
)

// usualMix is a guess at a subscription business: mostly renewals, and a tenth about no license.
var usualMix = slices.Concat(
	slices.Repeat([]string{"license.renewed"}, 10),
	slices.Repeat([]string{"license.created"}, 4),
	[]string{"license.expired", "license.suspended", "license.restored", "license.revoked", plainEvent, plainEvent},
)

// series is an endless list of events with random IDs. Event n is computed from
// the seed, so it can be sent again, or looked for, without being remembered.
type series struct {
	seed     uint64
	names    []string
	licenses int
	size     int
}

// newSeries shares no event ID with any other series.
func (b *bench) newSeries(names ...string) series {
	if len(names) == 0 {
		names = usualMix
	}
	return series{seed: rand.Uint64(), names: names, licenses: b.licenses, size: usualSize}
}

type event struct{ id, name, license string }

func (s series) event(n int) event {
	random := rand.NewPCG(s.seed, uint64(n)*0x9e3779b97f4a7c15)
	e := event{id: randomID("evt_", random), name: s.names[random.Uint64()%uint64(len(s.names))]}
	if e.name != plainEvent && s.licenses > 0 {
		e.license = licenseID(int(random.Uint64() % uint64(s.licenses)))
	}
	return e
}

func randomID(prefix string, random *rand.PCG) string {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], random.Uint64())
	binary.BigEndian.PutUint64(raw[8:], random.Uint64())
	return prefix + hex.EncodeToString(raw[:])
}

func licenseID(n int) string { return randomID("lic_", rand.NewPCG(1, uint64(n))) }

func email(n int) string { return fmt.Sprintf("holder%d@example.com", n) }

// filler pads bodies. It is random, so that a store that compresses gains no more than on real IDs.
var filler = func() []byte {
	raw := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw)
	return hex.AppendEncode(nil, raw)
}()

func appendAll(to []byte, parts ...string) []byte {
	for _, part := range parts {
		to = append(to, part...)
	}
	return to
}

// body writes exactly s.size bytes over the buffer.
func (s series) body(buffer []byte, e event) []byte {
	body := appendAll(buffer[:0], `{"id":"`, e.id, `","event":"`, e.name, `","created_at":"2026-01-15T09:30:00+00:00","environment":"sandbox","data":{`)
	if e.license != "" {
		body = appendAll(body, `"license_id":"`, e.license, `",`)
	}
	body = appendAll(body, `"product_id":"prod_desktop","plan":"annual","status":"active","starts_at":"2026-01-15T09:30:00+00:00",`,
		`"expires_at":"2036-01-15T09:30:00+00:00","max_devices":3,"features":["export","sync"],`,
		`"customer":{"id":"cus_1","name":"Example","email":"holder@example.com"},"metadata":"`)
	const end = `"}}`
	from := int(crc64.Checksum([]byte(e.id), crcTable) % (1 << 20))
	return append(append(body, filler[from:from+s.size-len(body)-len(end)]...), end...)
}

var crcTable = crc64.MakeTable(crc64.ECMA)

// inventory sums up a set of events, in any order.
type inventory struct {
	Events, Bytes int
	IDs           uint64
}

func (v *inventory) add(id string, size int) {
	v.Events++
	v.Bytes += size
	v.IDs += crc64.Checksum([]byte(id), crcTable)
}

// check returns an error unless stored is exactly the first n events.
func (s series) check(n int, stored inventory) error {
	var want inventory
	for i := range n {
		want.add(s.event(i).id, s.size)
	}
	if stored != want {
		return fmt.Errorf("what is stored is not what was acknowledged: found %+v, want %+v", stored, want)
	}
	return nil
}
