// Package inbox has the queries about events, their bodies and the quarantine.
package inbox

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	eventColumns   = db.ColumnsOf[model.Event]()
	receiptColumns = db.ColumnsOf[model.Receipt]()
	selectEvents   = "SELECT " + eventColumns.String() + " FROM events WHERE "
)

// Events finds events by the IDs of their records.
func Events(ids []int64) db.Query[*model.Event] {
	return db.Select[model.Event](selectEvents + "id").In(ids)
}

// EventsNamed finds the events that have the vendor's event IDs, in any source.
func EventsNamed(eventIDs ...string) db.Query[*model.Event] {
	return db.Select[model.Event](selectEvents + "event_id").In(eventIDs)
}

// AddEvents stores new events.
func AddEvents(events []*model.Event) db.Statement {
	return db.Insert("events", eventColumns, events...)
}

// SaveReceiptCounts stores how often events have been delivered.
func SaveReceiptCounts(events []*model.Event) db.Statement {
	return db.Update("events", "id", db.Columns{"receipt_count"}, events...)
}

// AddReceipts stores deliveries of events after their first.
func AddReceipts(receipts []*model.Receipt) db.Statement {
	return db.Insert("receipts", receiptColumns, receipts...)
}

// Receipts lists an event's deliveries after its first.
func Receipts(eventRow int64) db.Query[*model.Receipt] {
	return db.Select[model.Receipt]("SELECT "+receiptColumns.String()+" FROM receipts WHERE event = $1 ORDER BY id", eventRow)
}

// OfLicense is a license's events, in the order in which they were stored.
func OfLicense(licenseRow int64) db.Stretch {
	return db.Index("events", "events_by_license").At("license", licenseRow).Where("license > 0")
}

// OfSource is a source's events of one type, or with "" of any, in the order of their arrival times.
func OfSource(source, eventType string) db.Stretch {
	if eventType == "" {
		return db.Index("events", "events_by_time").At("source", source).ByTime("received_at")
	}
	return db.Index("events", "events_by_type").At("source", source).At("type", eventType).ByTime("received_at")
}

// Between leaves out the events that arrived before since, or at until or later.
func Between(events db.Stretch, since, until model.Time) db.Stretch {
	return events.Where("received_at >= $%d AND received_at < $%d", since, until)
}

// OlderThan goes on from an event, in a stretch that is ordered by time.
func OlderThan(events db.Stretch, last *model.Event) db.Stretch {
	return events.Where("(received_at < $%d OR id < $%d)", last.ReceivedAt, last.ID)
}

// NewerThan leaves out an event and those before it, from events that begin at its time.
func NewerThan(events db.Stretch, last *model.Event) db.Stretch {
	return events.Where("(received_at > $%d OR id > $%d)", last.ReceivedAt, last.ID)
}

// Recount counts what the counters of events and of the quarantine should say.
func Recount() db.Query[*model.Count] {
	return db.Select[model.Count](`
		SELECT 'event' AS kind, source, type AS name, '' AS state, count(*) AS n FROM events GROUP BY source, type
		UNION ALL
		SELECT 'quarantine', source, reason, state, count(*) FROM quarantine GROUP BY source, reason, state`)
}
