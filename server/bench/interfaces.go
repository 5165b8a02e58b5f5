package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// The jobs that an operator starts, through each interface and on each database.

// way is an interface that users call. Each has a queue of that name, and a share of the licenses.
type way string

const (
	overGRPC way = "grpc"
	overREST way = "rest"
	overCLI  way = "cli"
)

var ways = []way{overGRPC, overREST, overCLI}

// request is one call, as each way spells it.
type request struct {
	grpc func() error
	// A request with no message is a GET.
	path    string
	message proto.Message
	command []string
}

func (b *bench) call(p *product, w way, r request) error {
	switch {
	case w == overGRPC:
		return r.grpc()
	case w == overCLI:
		return b.cli(p, r.command...)
	case r.message == nil:
		return onlyError(p.get(b.ctx, r.path))
	}
	body, err := protojson.Marshal(r.message)
	if err != nil {
		return err
	}
	return onlyError(p.rest(b.ctx, http.MethodPost, r.path, string(body)))
}

func onlyError[T any](_ T, err error) error { return err }

func interfaces(b *bench) error {
	for _, who := range []*contender{ours, oursPostgres} {
		if !chosen(b.with, who.key) {
			continue
		}
		err := b.compareSizes("Each interface: "+who.name, "Size is the licenses. One customer of each way has a fiftieth of them, with ten events each.",
			b.licenses/10, b.licenses, func(size int, j *jobs) error { return b.interfacesAt(who, size, j) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) interfacesAt(who *contender, size int, j *jobs) error {
	data, err := b.dataFor(who, false)
	if err != nil {
		return err
	}
	config, err := b.configFile("queues: {grpc: {events: [order.paid]}, rest: {events: [order.paid]}, cli: {events: [order.paid]}}")
	if err != nil {
		return err
	}
	p, err := b.serve(data, config, unlimitedFetches)
	if err != nil {
		return err
	}
	// The first licenses are those of the three large customers.
	size = max(size, 2*len(ways))
	held := max(1, size/50)
	rows := map[way][]*pb.ImportRow{}
	for n := range size {
		w, customer := ways[n%len(ways)], customerID(n)
		if n < held*len(ways) {
			customer = string(w)
		}
		rows[w] = append(rows[w], &pb.ImportRow{LicenseId: licenseID(n), OrderId: orderID(n), LineId: "1", CustomerId: customer})
	}
	inEachWay := func(name string, units int, run func(way) error) func() error {
		return func() error {
			return inOrder(each(ways, func(w way) func() error {
				return j.step(fmt.Sprint(name, ": ", w), units, func() error { return run(w) })
			})...)
		}
	}
	history := b.newSeries("license.renewed")
	history.licenses = held * len(ways)
	fetched := func() error { return b.waitFor("the fetches", func() (bool, error) { return b.noneStale(p), nil }) }
	return inOrder(
		inEachWay("Import, per row", size/len(ways), func(w way) error { return b.importRows(p, w, rows[w]) }),
		func() error { return b.send(p, history, 10*history.licenses) },
		fetched,
		inEachWay("Check a small customer", b.samples/10+1, func(w way) error {
			return spreadOver(b.ctx, 1, b.samples/10+1, func(int) error { return b.call(p, w, b.getCustomer(p, customerID(size-1))) })
		}),
		inEachWay("Check the large one, per license", held, func(w way) error { return b.call(p, w, b.getCustomer(p, string(w))) }),
		inEachWay("Backfill, per license", size, func(w way) error { return b.call(p, w, b.backfill(p, string(w))) }),
		inEachWay("Export the large one, per license", held, func(w way) error { return b.call(p, w, b.export(p, string(w))) }),
		inEachWay("Erase the large one, per license", held, func(w way) error { return b.call(p, w, b.erase(p, string(w))) }),
	)
}

func (b *bench) importRows(p *product, w way, rows []*pb.ImportRow) error {
	if w == overCLI {
		csv := []byte("license_id,order_id,line_id,customer_id\n")
		for _, row := range rows {
			csv = appendAll(csv, row.LicenseId, ",", row.OrderId, ",", row.LineId, ",", row.CustomerId, "\n")
		}
		path, err := b.newPath("orders.csv")
		return inOrder(func() error { return err }, func() error { return os.WriteFile(path, csv, 0o600) }, func() error { return b.cli(p, "mappings", "import", path) })
	}
	for batch := range slices.Chunk(rows, 1000) {
		m := &pb.ImportMappingsRequest{Rows: batch}
		err := b.call(p, w, request{path: "/v1/mappings:import", message: m, grpc: func() error { return onlyError(p.Mappings.ImportMappings(b.ctx, m)) }})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) getCustomer(p *product, id string) request {
	return request{
		grpc: func() error { return onlyError(p.Customers.GetCustomer(b.ctx, &pb.GetCustomerRequest{CustomerId: id})) },
		path: "/v1/customers/" + id, command: []string{"customers", "get", id},
	}
}

func (b *bench) backfill(p *product, queue string) request {
	m := &pb.BackfillQueueRequest{Queue: queue, Note: "benchmark"}
	return request{
		grpc: func() error { return onlyError(p.Work.BackfillQueue(b.ctx, m)) },
		path: "/v1/queues/" + queue + ":backfill", message: m, command: []string{"queues", "backfill", queue, "--yes", "--note", m.Note},
	}
}

func (b *bench) export(p *product, id string) request {
	m := &pb.ExportCustomerRequest{CustomerId: id}
	return request{
		grpc: func() error { return onlyError(p.Customers.ExportCustomer(b.ctx, m)) },
		path: "/v1/customers/" + id + ":export", message: m, command: []string{"customers", "export", id},
	}
}

func (b *bench) erase(p *product, id string) request {
	m := &pb.EraseCustomerRequest{CustomerId: id, Note: "benchmark"}
	return request{
		grpc: func() error { return onlyError(p.Customers.EraseCustomer(b.ctx, m)) },
		path: "/v1/customers/" + id + ":erase", message: m, command: []string{"customers", "erase", id, "--yes", "--note", m.Note},
	}
}
