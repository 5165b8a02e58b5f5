package faulttest

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store/sqlite"
)

var kills = flag.Int("kills", 10, "how often the server is killed under load")

func TestKilledUnderLoad(t *testing.T) {
	t.Parallel()
	file := newSQLite(t)
	p := serve(t, newVendor(t), file, "")
	l := startLoad(t, p)
	l.startWorkers()
	random := rand.New(rand.NewPCG(*seed, 0))
	for i := range *kills {
		l.awaitMore(1 + random.IntN(60))
		p.kill()
		if i%5 == 0 {
			// Once more, while it recovers from that.
			p.launch()
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
			p.kill()
		}
		p.start()
	}
	l.finishWork()
	p.stop()
	db := must(sqlite.Open(file, sqlite.Stopped))(t)
	defer db.Close()
	check(t, db.Check(t.Context()))
}
