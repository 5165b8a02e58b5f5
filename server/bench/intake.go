package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"time"
)

func intake(b *bench) error {
	c := contest{title: fmt.Sprintf("%d senders, 600 bytes", b.senders), load: b.usualLoad(), rounds: b.rounds, charted: true}
	results, err := b.hold(c, ours, jetStreamOne, jetStreamMany, riverSQLite, ceiling)
	b.compareRates(goalIntake, results, ours, jetStreamOne, 2, 3)
	if us, peer := results[ours], results[jetStreamOne]; us != nil && peer != nil {
		r := ratio(us.p99(), peer.p99())
		b.report.find(goalP99, atMost(r, 1, 0.5), "%s: %s against %s", times(r), short(us.p99()), short(peer.p99()))
	}
	if us, peer := results[ours], results[jetStreamMany]; us != nil && peer != nil {
		b.report.find(goalIntake, unjudged, "%s JetStream split over 8 streams", times(us.rate()/peer.rate()))
	}
	return err
}

func oneSender(b *bench) error {
	c := contest{title: "One sender, 600 bytes", load: b.usualLoad(), rounds: b.rounds, charted: true}
	c.load.senders = 1
	results, err := b.hold(c, ours, jetStreamOne, riverSQLite, ceiling)
	b.compareRates(goalOne, results, ours, jetStreamOne, 0.7, 1)
	return err
}

func intakePostgres(b *bench) error {
	c := contest{title: fmt.Sprintf("%d senders, PostgreSQL", b.senders), load: b.usualLoad(), rounds: b.rounds, charted: true}
	results, err := b.hold(c, oursPostgres, riverPostgres)
	if err != nil {
		return err
	}
	b.compareRates(goalPostgres, results, oursPostgres, riverPostgres, 1.7, 3)
	c = b.sideContest("One sender, PostgreSQL")
	c.load.senders = 1
	_, err = b.hold(c, oursPostgres, riverPostgres)
	return err
}

func (b *bench) compareRates(g *goal, results map[*contender]heats, us, peer *contender, must, aim float64) {
	if results[us] != nil && results[peer] != nil {
		ours, theirs := results[us].rate(), results[peer].rate()
		b.report.find(g, atLeast(ours/theirs, must, aim), "%s: %s/s against %s/s", times(ours/theirs), whole(ours), whole(theirs))
	}
}

// sideContest has no goal, and is kept shorter.
func (b *bench) sideContest(title string) contest {
	c := contest{title: title, load: b.usualLoad(), rounds: min(b.rounds, 3)}
	c.load.length /= 2
	return c
}

func largeBodies(b *bench) error {
	c := b.sideContest(fmt.Sprintf("%d senders, 10 KB", b.senders))
	c.load.size = 10_000
	if _, err := b.hold(c, ours, jetStreamOne, ceiling); err != nil {
		return err
	}
	c.title, c.load.size = fmt.Sprintf("%d senders, 1 MiB", b.senders), bodyLimit
	_, err := b.hold(c, ours, jetStreamOne, ceiling)
	return err
}

func duplicates(b *bench) error {
	c := b.sideContest(fmt.Sprintf("%d senders, 90%% duplicates", b.senders))
	c.load.repeats = 0.9
	_, err := b.hold(c, ours, jetStreamOne, riverSQLite)
	return err
}

func newConnections(b *bench) error {
	c := b.sideContest(fmt.Sprintf("%d senders, a new TLS connection per delivery (P-256, no resumption)", b.senders))
	path, roots, err := b.newCertificate()
	if err != nil {
		return err
	}
	c.env = []string{certVariable + "=" + path, keyVariable + "=" + path}
	c.load.tls = &tls.Config{RootCAs: roots, ServerName: "localhost"}
	_, err = b.hold(c, ours, jetStreamOne, ceiling)
	return err
}

// newCertificate writes a certificate and its key to one file.
func (b *bench) newCertificate() (path string, roots *x509.CertPool, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", nil, err
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return "", nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", nil, err
	}
	if path, err = b.newPath("localhost.pem"); err != nil {
		return "", nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	roots = x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return path, roots, os.WriteFile(path, append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600)
}
