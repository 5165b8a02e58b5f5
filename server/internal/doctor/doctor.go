// Package doctor holds a configuration against the database, the clock and what
// the vendor really sends, and works out the settings that cure a mismatch.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/licensehook/licensehook/server/internal/certs"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
)

// Options say what to examine.
type Options struct {
	// Load reads the configuration. Its error is a finding like any other.
	Load func() (*config.Config, error)
	// OpenStore opens the database beside a server that may be running.
	OpenStore func(context.Context, *config.Config) (*store.Store, error)
	// Source is the only source to examine, or "" for all.
	Source string
	// LicenseID is fetched from the vendor. By default a failing license is, or the latest delivery's.
	LicenseID string
	// Repair corrects the counters that are found wrong.
	Repair bool
}

// Run makes every check that it can. It fails only if the options do not fit
// the configuration. Each body that it reads is audited.
func Run(ctx context.Context, options Options) (*Report, error) {
	report := &Report{Commands: []string{}}
	cfg, err := options.Load()
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			report.add(Problem, "", "configuration", "%s", line)
		}
		return report, nil
	}
	names := slices.Sorted(maps.Keys(cfg.Sources))
	switch {
	case options.Source != "" && cfg.Sources[options.Source] == nil:
		return nil, fmt.Errorf("--source must be one of: %s", strings.Join(names, ", "))
	case options.Source != "":
		names = []string{options.Source}
	case options.LicenseID != "" && len(names) > 1:
		return nil, fmt.Errorf("say with --source which source has the license: %s", strings.Join(names, ", "))
	}
	checkConfiguration(report, cfg)
	checkDestinations(ctx, report, cfg)
	db := openDatabase(ctx, report, cfg, options)
	if db != nil {
		defer db.Close()
		checkCounters(ctx, report, db, options.Repair)
	}

	bySource := map[string]corrections{}
	for _, name := range names {
		e := &exam{report: report, config: cfg, name: name, source: *cfg.Sources[name], licenseID: options.LicenseID}
		if db != nil {
			err := e.checkRecords(ctx, db)
			if err == nil {
				err = e.checkFailing(ctx, db, options.LicenseID == "")
			}
			if err != nil {
				e.add(Problem, "database", "%v", err)
			}
		}
		e.checkAPI(ctx)
		bySource[name] = e.corrected
	}
	report.YAML = correctionsYAML(bySource)
	return report, nil
}

// exam is the examination of one source.
type exam struct {
	report *Report
	config *config.Config
	name   string
	// source is a copy that takes each correction, so that the next check can
	// see past the fault and one run finds them all.
	source    config.Source
	corrected corrections
	licenseID string
}

func (e *exam) add(verdict Verdict, check, format string, args ...any) *Finding {
	return e.report.add(verdict, e.name, check, format, args...)
}

func checkConfiguration(report *Report, cfg *config.Config) {
	report.add(OK, "", "configuration", "sources: %s; endpoints: %s; queues: %s", keys(cfg.Sources), keys(cfg.Endpoints), keys(cfg.Queues))
	var publicHost string
	if public, err := url.Parse(cfg.PublicURL); err == nil && cfg.PublicURL != "" {
		publicHost = public.Hostname()
		if public.Scheme != "https" {
			report.add(Warning, "", "configuration", "public_url is plain HTTP, and the vendor posts only to HTTPS")
		}
	}
	checkCertificate(report, "tls.cert_file", cfg.TLS.CertFile, cfg.TLS.KeyFile, publicHost)
	checkCertificate(report, "tls.api_cert_file", cfg.TLS.APICertFile, cfg.TLS.APIKeyFile, "")
}

func keys[T any](entries map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(entries)), ", ")
}

func checkCertificate(report *Report, key, certFile, keyFile, host string) {
	if certFile == "" {
		return
	}
	pair, err := certs.LoadPair(certFile, keyFile)
	if err != nil {
		report.add(Problem, "", "certificate", "%s: %v", key, err)
		return
	}
	ends := pair.Leaf.NotAfter.Format(time.RFC3339)
	switch left := time.Until(pair.Leaf.NotAfter); {
	case left < 0:
		report.add(Problem, "", "certificate", "%s expired at %s", key, ends)
	case host != "" && pair.Leaf.VerifyHostname(host) != nil:
		report.add(Warning, "", "certificate", "%s does not cover %s, so the vendor refuses it unless a proxy stands between", key, host)
	case left < certs.ExpiryWarning:
		report.add(Warning, "", "certificate", "%s expires soon, at %s", key, ends)
	default:
		report.add(OK, "", "certificate", "%s lasts until %s", key, ends)
	}
}

// openDatabase returns nil if there are no records to examine.
func openDatabase(ctx context.Context, report *Report, cfg *config.Config, options Options) *store.Store {
	db, err := options.OpenStore(ctx, cfg)
	if errors.Is(err, fs.ErrNotExist) {
		report.add(Warning, "", "database", "%s has not been served yet, so no delivery was examined; if the server has run, give doctor the same directory and variables", cfg.DatabaseName())
		return nil
	}
	if err != nil {
		report.add(Problem, "", "database", "%v", err)
		return nil
	}
	if err := db.CheckSources(ctx, cfg.StoreSettings()); err != nil {
		report.add(Problem, "", "database", "%v", err)
	} else {
		report.add(OK, "", "database", "%s opens, and fits these sources", cfg.DatabaseName())
	}
	return db
}

// checkCounters recounts the records. The counters are only for display, so a wrong one has misled no call.
func checkCounters(ctx context.Context, report *Report, db *store.Store, repair bool) {
	wrong, err := db.Recount(ctx)
	if err == nil && repair && len(wrong) > 0 {
		err = db.RepairCounters(ctx, actor, wrong)
	}
	switch {
	case err != nil:
		report.add(Problem, "", "counters", "%v", err)
		return
	case len(wrong) == 0:
		report.add(OK, "", "counters", "all match the records")
	}
	for _, m := range wrong {
		if repair {
			report.add(OK, "", "counters", "repaired: %s", m)
		} else {
			report.add(Problem, "", "counters", "%s; run licensehook doctor --repair", m)
		}
	}
}

// checkClock judges our clock minus the vendor's.
func (e *exam) checkClock(offset time.Duration, against string) {
	tolerance := e.config.Limits.TimestampTolerance
	how := fmt.Sprintf("%v ahead of %s", offset, against)
	if offset < 0 {
		how = fmt.Sprintf("%v behind %s", offset.Abs(), against)
	} else if offset == 0 {
		how = "level with " + against
	}
	switch {
	case offset.Abs() > tolerance:
		e.add(Problem, "clock", "%s, beyond limits.timestamp_tolerance (%v); synchronize this machine's clock", how, tolerance)
	case offset.Abs() > tolerance/5:
		e.add(Warning, "clock", "%s; deliveries are refused beyond %v, so synchronize this machine's clock", how, tolerance)
	default:
		e.add(OK, "clock", "%s", how)
	}
}
