package faulttest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/simulator"
)

// license is the truth about one license. Each change is a revision, whose number is
// the license's plan, so any view shows which state of the vendor's it came from.
type license struct {
	id string
	// grants has an entry for each revision.
	grants []bool
	// shown is the revision that the vendor's API gives, and floor the one that it gave at the newest event.
	shown, floor int
	// doubtUntil is set while the API still grants after a denying event.
	doubtUntil    time.Time
	heard, mapped bool
	// applied is the workers' own record, fenced by version.
	applied *pb.License
}

func (l *license) latest() int { return len(l.grants) - 1 }

func (l *license) catchUp() {
	if l.shown != l.latest() {
		l.shown, l.doubtUntil = l.latest(), time.Time{}
	}
}

type event struct {
	simulator.Event
	license *license
	// receipts counts the answers of 204, and acknowledged is whether the vendor saw one.
	receipts     int
	acknowledged bool
	// spoiled are other bodies under its ID that got no 5xx.
	spoiled [][]byte
}

var changes = map[string]string{
	"license.revoked": simulator.StatusRevoked, "license.suspended": simulator.StatusSuspended,
	"license.restored": simulator.StatusActive, "license.renewed": simulator.StatusActive,
}

func (w *world) revise(l *license) simulator.Event {
	name := choose(w, "event", "license.renewed", "license.revoked", "license.restored", "license.suspended")
	l.grants = append(l.grants, changes[name] == simulator.StatusActive)
	if !w.lagging {
		l.catchUp()
	}
	return must(w.Sim.Update(l.id, name, func(state *simulator.License) {
		state.Status, state.Plan = changes[name], strconv.Itoa(l.latest())
	}, simulator.Silent))(w.run)
}

func (w *world) change() {
	l := w.anyLicense()
	w.announce(l, w.revise(l))
}

func (w *world) announce(l *license, webhook simulator.Event) {
	fate := choose(w, "webhook", "delivered", "lost", "late", "reply lost")
	if fate == "lost" {
		return
	}
	e := &event{Event: webhook, license: l}
	if w.events = append(w.events, e); fate != "late" {
		w.deliver(e, fate == "reply lost")
	}
}

// forge announces a state that the license never had.
func (w *world) forge() {
	l, id := w.anyLicense(), fmt.Sprint("evt_forged_", len(w.events))
	w.announce(l, simulator.Event{ID: id, Name: "license.restored", Body: fmt.Appendf(nil,
		`{"id":%q,"event":"license.restored","environment":"sandbox","data":{"license_id":%q,"status":"active","plan":"forged","expires_at":null}}`, id, l.id)})
}

// changeDuringFetch has an event arrive after the vendor has decided an answer and before it gives it.
func (w *world) changeDuringFetch() {
	l := w.anyLicense()
	if !l.heard {
		w.rapid.Skip("nothing fetches it soon")
	}
	awaitFetch := func(hold *simulator.Hold) {
		select {
		case <-hold.Reached:
		case <-time.After(patience):
			w.require(webhookHeals, false, "%s is no longer fetched", l.id)
		}
	}
	first := w.Sim.HoldNextGet(l.id)
	defer first.Release()
	awaitFetch(first)
	w.announce(l, w.revise(l))
	second := w.Sim.HoldNextGet(l.id)
	defer second.Release()
	first.Release()
	awaitFetch(second)
	w.checkViews()
	w.lease(100)
}

func (w *world) switchLag() {
	w.lagging = !w.lagging
	check(w.run, w.Sim.Flip(func(s *simulator.Switches) { s.Lag = map[bool]time.Duration{true: time.Hour}[w.lagging] }))
	for _, l := range w.licenses {
		l.catchUp()
	}
}

func (w *world) anyEvent() *event {
	if len(w.events) == 0 {
		w.rapid.Skip("there is no event")
	}
	return w.events[w.anyIndex()%len(w.events)]
}

func (w *world) deliverAny() { w.deliver(w.anyEvent(), w.flip("reply lost")) }

func (w *world) deliver(e *event, replyLost bool) {
	sent := time.Now()
	reply := must(w.Sim.Send(w.Context(), e.Event))(w.run)
	if reply.Status >= http.StatusInternalServerError && w.refusing {
		return
	}
	w.require(nothingLost, reply.Status == http.StatusNoContent, "valid event %s got %d", e.ID, reply.Status)
	e.receipts, e.acknowledged = e.receipts+1, e.acknowledged || !replyLost
	w.checkEvent(e)
	if l := e.license; e.receipts == 1 {
		l.heard, l.floor = true, l.shown
		if now, isChange := changes[e.Name]; isChange && now != simulator.StatusActive && l.grants[l.shown] {
			l.doubtUntil = sent.Add(secondFetchDelay)
		}
	}
}

// deliverSpoiled sends an authentic body that cannot become an event.
func (w *world) deliverSpoiled() {
	e := w.anyEvent()
	spoiled, at := e.Event, time.Now()
	spoiled.Body = append(bytes.Clone(e.Body), bytes.Repeat([]byte(" "), 1+len(e.spoiled))...)
	want := http.StatusBadRequest
	switch choose(w, "flaw", "conflict", "stale", "headers", "environment", "malformed") {
	case "conflict":
		if want = http.StatusAccepted; e.receipts == 0 {
			return
		}
	case "stale":
		want, at = http.StatusUnauthorized, at.Add(-time.Hour)
	case "headers":
		spoiled.Name = "license.other"
	case "environment":
		spoiled.Body = bytes.ReplaceAll(spoiled.Body, []byte("sandbox"), []byte("live"))
	case "malformed":
		spoiled.Body = spoiled.Body[1:]
	}
	reply := must(w.Sim.Send(w.Context(), spoiled, simulator.WithTimestamp(at)))(w.run)
	w.require(nothingLost, reply.Status == want, "a spoiled copy of %s got %d, not %d", e.ID, reply.Status, want)
	e.spoiled = append(e.spoiled, spoiled.Body)
	w.checkQuarantine(e)
}

func (w *world) checkQuarantine(e *event) {
	entries := must(w.Quarantine.ListQuarantine(w.Context(), &pb.ListQuarantineRequest{PageSize: pageSize}))(w.run).Entries
	for _, body := range e.spoiled {
		hash := fmt.Sprintf("%x", sha256.Sum256(body))
		i := slices.IndexFunc(entries, func(entry *pb.QuarantineEntry) bool { return entry.BodySha256 == hash })
		w.require(nothingLost, i >= 0, "a spoiled copy of %s is not in quarantine", e.ID)
		kept := must(w.Quarantine.GetQuarantineBody(w.Context(), &pb.GetQuarantineBodyRequest{Id: entries[i].Id}))(w.run)
		w.require(nothingLost, bytes.Equal(kept.Body, body), "quarantine has other bytes for a copy of %s", e.ID)
	}
}

func (w *world) checkEvent(e *event) *pb.WorkItem {
	stored, err := w.Inbox.GetEvent(w.Context(), &pb.GetEventRequest{EventId: e.ID})
	w.require(onDisk, err == nil, "event %s got 204, and then: %v", e.ID, err)
	w.require(onDisk, int(stored.ReceiptCount) == e.receipts, "event %s got 204 %d times, and counts %d", e.ID, e.receipts, stored.ReceiptCount)
	body := must(w.Inbox.GetEventBody(w.Context(), &pb.GetEventBodyRequest{EventId: e.ID}))(w.run).Body
	w.require(onDisk, bytes.Equal(body, e.Body), "event %s has other bytes", e.ID)
	items := must(w.Work.ListWorkItems(w.Context(), &pb.ListWorkItemsRequest{EventId: e.ID}))(w.run).Items
	w.require(onDisk, len(items) == 1, "event %s has %d work items", e.ID, len(items))
	return items[0]
}

func (w *world) checkInbox() {
	for _, e := range w.events {
		item := w.checkEvent(e)
		w.require(onDisk, item.State == pb.WorkState_WORK_STATE_DONE, "the work for %s ended %s", e.ID, item.State)
		w.checkQuarantine(e)
	}
	stored := len(allEvents(w.run, w.Client))
	w.require(onDisk, stored == len(w.events), "%d events were sent, and %d are stored", len(w.events), stored)
}

func (w *world) checkViews() {
	for _, l := range w.licenses {
		view, err := w.Licenses.GetLicense(w.Context(), &pb.GetLicenseRequest{LicenseId: l.id})
		if status.Code(err) != codes.NotFound || l.heard || l.mapped {
			check(w.run, err)
			w.checkView(l, view)
		}
	}
}

// checkView allows unknown access, or a state that the API gave after the newest event.
func (w *world) checkView(l *license, view *pb.License) {
	if view.Access == pb.Access_ACCESS_UNKNOWN {
		return
	}
	revision, err := strconv.Atoi(view.Plan)
	w.require(neverPayload, err == nil && revision <= l.shown, "%s shows revision %s, which the API never gave", l.id, view.Plan)
	w.require(neverPayload, revision >= l.floor, "%s shows revision %d, and the API gave %d before its newest event", l.id, revision, l.floor)
	granted := view.Access == pb.Access_ACCESS_GRANTED
	w.require(neverPayload, granted == l.grants[revision], "%s is %s at revision %d", l.id, view.Access, revision)
	w.require(neverPayload, !granted || !time.Now().Before(l.doubtUntil), "%s is granted before the second fetch for a denying event", l.id)
}
