// Command bench measures the real licensehook binary, beside other durable
// receivers and at several sizes. Run it from this folder:
//
//	go run . -out DIR        everything, with a Markdown report and a chart
//	go run . -only intake    one scenario; -h lists them
//	go run . -quick          everything at small sizes, to try the harness
//
// Data goes under TMPDIR, which should be on the disk that you want to measure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type scenario struct {
	name, about string
	run         func(*bench) error
}

var scenarios = []scenario{
	{"done", "from delivery to done: SQLite against JetStream with a consumer", deliveryToDone},
	{"done-apart", "the same when most events have a license to themselves", doneApart},
	{"done-postgres", "the same on PostgreSQL against River", donePostgres},
	{"done-distant", "the same with PostgreSQL 1 ms away", doneDistant},
	{"done-limited", "the same at the default rate of fetches", doneAtTheVendorsRate},
	{"overtake", "a purchase and a revocation behind a burst of renewals", overtake},
	{"push", "from delivery to done through an HTTP handler", pushes},
	{"customers", "the check by customer and a backfill, at a tenth of -backlog licenses and at -backlog", customers},
	{"intake", "many senders: SQLite against JetStream, River and the ceiling", intake},
	{"one", "one sender, against the same", oneSender},
	{"postgres", "many senders and one: PostgreSQL against River", intakePostgres},
	{"bodies", "10 KB and 1 MiB bodies", largeBodies},
	{"duplicates", "nine deliveries in ten are repeats", duplicates},
	{"tls", "a new TLS connection per delivery", newConnections},
	{"work", "lease + complete in batches of 100, against intake", work},
	{"wake", "from a commit to a waiting worker", wake},
	{"hot", "every event about one license", hotLicense},
	{"lanes", "intake beside fetches, with 300 unfinished items a license against one", deepLanes},
	{"memory", "resident memory, idle and under load", memory},
	{"backlog", "leasing beside a backlog of waiting and paused items", backlog},
	{"chores", "ledger, REST, backup, bulk actions and purge, at a tenth of -small and at -small", chores},
	{"interfaces", "import, check, backfill, export and erase over gRPC, REST and the CLI, at a tenth of -licenses and at -licenses", interfaces},
	// These share the filled databases, and the last three add events to them.
	{"reads", "every list, filter, search and overview call, at -small and -large", reads},
	{"reads-postgres", "the same on PostgreSQL, after timing `migrate` into it", readsPostgres},
	{"start", "start-up and shutdown, empty and at -small and -large", startUp},
	{"stored", "intake at -large, against empty", storedIntake},
	{"mixed", "senders, workers, fetches and a console at once, at -small and -large", mixed},
	{"done-stored", "from delivery to done at -large, against empty", doneStored},
}

type options struct {
	binary, only, out, keep, with string
	rounds, senders, workers      int
	licenses, small, large        int
	backlog, items, samples       int
	events                        int
	seconds                       float64
	secondFetch                   time.Duration
	args                          []string
}

func parse(args []string) (options, error) {
	o := options{args: args}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	quick := flags.Bool("quick", false, "small defaults, for trying the harness; its figures mean little")
	flags.StringVar(&o.binary, "binary", "", "the licensehook to measure (default: build this checkout)")
	flags.StringVar(&o.only, "only", "", "scenarios to run, separated by commas (default: all)")
	flags.StringVar(&o.with, "with", "", "contenders to run, of "+contenderKeys()+" (default: all)")
	flags.StringVar(&o.out, "out", "", "folder for results.md and results.svg, rewritten after each scenario")
	flags.StringVar(&o.keep, "keep", "", "folder that keeps the filled databases between runs; empty it when the schema changes")
	flags.IntVar(&o.rounds, "rounds", 5, "rounds; figures are their medians")
	// A shorter round would mostly time the start, while SQLite's log grows to its size and each sync also has to record that.
	flags.Float64Var(&o.seconds, "seconds", 8, "length of a timed round")
	flags.IntVar(&o.senders, "senders", 64, "concurrent senders")
	flags.IntVar(&o.workers, "workers", 4, "concurrent workers")
	flags.IntVar(&o.licenses, "licenses", 50_000, "licenses that events are spread over")
	flags.IntVar(&o.small, "small", 500_000, "events in the small database")
	flags.IntVar(&o.large, "large", 5_000_000, "events in the large database")
	flags.IntVar(&o.backlog, "backlog", 1_000_000, "items waiting, items paused, and licenses to check by customer")
	flags.IntVar(&o.items, "items", 50_000, "items leased and completed in a round")
	flags.IntVar(&o.events, "events", 30_000, "events taken from delivery to done in a round")
	flags.IntVar(&o.samples, "samples", 200, "calls behind each latency")
	flags.DurationVar(&o.secondFetch, "second-fetch", 0, "second_fetch_delay where work must become ready (default: the server's)")
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "Scenarios:")
		for _, s := range scenarios {
			fmt.Fprintf(flags.Output(), "  %-15s %s\n", s.name, s.about)
		}
		fmt.Fprintln(flags.Output(), "Flags:")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *quick {
		// The arguments are read again, so that they win.
		const small = "-rounds=1 -seconds=1 -licenses=1000 -small=5000 -large=50000 -backlog=20000 -items=5000 -events=3000 -samples=20 -second-fetch=200ms"
		if err := flags.Parse(append(strings.Fields(small), args...)); err != nil {
			return o, err
		}
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: choose scenarios with -only", flags.Arg(0))
	case o.seconds <= 0 || min(o.rounds, o.senders, o.workers, o.backlog, o.items, o.samples, o.events/100) < 1:
		return o, errors.New("counts and lengths must be above zero, and -events at least 100")
	case o.licenses < 20 || o.small < 1000 || o.large <= o.small:
		return o, errors.New("-licenses must be at least 20, -small at least 1000, and -large above -small")
	}
	for name := range strings.SplitSeq(o.only, ",") {
		if name != "" && !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return o, fmt.Errorf("no scenario is named %q: -h lists them", name)
		}
	}
	for key := range strings.SplitSeq(o.with, ",") {
		if key != "" && !chosen(contenderKeys(), key) {
			return o, fmt.Errorf("no contender is named %q: choose from %s", key, contenderKeys())
		}
	}
	return o, nil
}

// chosen reports whether a list with commas has the name. An empty list has every name.
func chosen(list, name string) bool {
	return list == "" || slices.Contains(strings.Split(list, ","), name)
}

func main() {
	servePeerIfAsked()
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal(err)
	}
}

// run goes on after a scenario fails, so that the others still give their figures.
func run(ctx context.Context, args []string, stdout io.Writer) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	b := &bench{options: o, ctx: ctx, filledPaths: map[string]bool{}}
	defer b.cleanUpTo(0)
	if err := b.prepare(); err != nil {
		return err
	}
	var failures []error
	for _, s := range scenarios {
		if !chosen(o.only, s.name) || ctx.Err() != nil {
			continue
		}
		log.Printf("%s: %s", s.name, s.about)
		began, shown := time.Now(), len(b.report.tables)
		if err := b.scoped(func() error { return s.run(b) }); err != nil {
			log.Printf("%s failed: %v", s.name, err)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			b.report.failed = append(b.report.failed, s.name)
		}
		log.Printf("%s took %s", s.name, time.Since(began).Round(time.Second))
		for _, t := range b.report.tables[shown:] {
			fmt.Fprint(stdout, t.markdown())
		}
		if err := b.report.save(o.out); err != nil {
			return err
		}
	}
	fmt.Fprint(stdout, b.report.goalTable().markdown())
	return errors.Join(append(failures, ctx.Err())...)
}
