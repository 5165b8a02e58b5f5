package model

// Lane is one license's items in one queue. Only one of them is ever ready or
// leased, so a change to the license moves one item, however many wait.
type Lane struct {
	LaneMemory

	// Head is the ID of the item that is ready or leased, or else of the oldest that waits, or 0.
	Head      int64     `db:"head"`
	HeadState ItemState `db:"head_state"`
	HeadEvent int64     `db:"head_event"`
	// ChangeItem is the ID of a waiting change item, which is one that has no event, or 0.
	ChangeItem int64 `db:"change_item"`
}

// LaneKey names a lane.
type LaneKey struct {
	LicenseRow int64  `db:"license"`
	Queue      string `db:"queue"`
}

// Lane names the item's lane.
func (i *Item) Lane() LaneKey { return LaneKey{i.LicenseRow, i.Queue} }

// InLane reports whether the item stands in its lane's line.
func (i *Item) InLane() bool { return i.State == Waiting || i.State == Ready }

// LaneMemory is what a queue has been told of a license. It is all that is stored of a lane.
type LaneMemory struct {
	LaneKey
	// Given is the last version that was leased from the queue, or that an operator declined for it.
	Given int64 `db:"given"`
	// GivenBy is the ID of the item that first brought that version, if it was a change to the queue.
	GivenBy int64 `db:"given_by"`
}

// known is the version that the queue's worker has, from us or from before an import. 0 is none.
func (m *LaneMemory) known(l *License) int64 { return max(m.Given, l.ImportedVersion) }

// behind reports whether the queue should have the license's present version, and does not.
func (m *LaneMemory) behind(l *License, queue QueueSettings) bool {
	return l.Version > m.known(l) && queue.followsLicenses(l.Source) && !queue.LeavesOut(l)
}

// misled reports whether the queue's worker acts on an outdated picture, rather than on none.
func (m *LaneMemory) misled(l *License, queue QueueSettings) bool {
	return m.behind(l, queue) && (m.known(l) != 0 || !l.Granted)
}

// WaitsFor returns what keeps the item of an event, or with 0 an item that has none, from
// being leased when its turn comes: WaitMapping, WaitState or "".
func (m *LaneMemory) WaitsFor(eventRow int64, l *License, queue QueueSettings) WaitReason {
	// Once a mapping is removed, events wait for a new one. Changes still go through, or the old owner would keep the license.
	needsNoMapping := eventRow == 0 && (m.known(l) != 0 || l.MappingRemoved && !l.Granted)
	switch {
	case queue.WaitForMapping && !l.Mapped && !needsNoMapping:
		return WaitMapping
	case queue.WaitForState && !l.FetchedSince(eventRow):
		return WaitState
	}
	return ""
}

// Give notes that an item is leased with the license's view. It reports whether that is news to the queue.
func (m *LaneMemory) Give(item *Item, l *License, queue QueueSettings) bool {
	if l.Stale || l.Version <= m.Given {
		return false
	}
	m.GivenBy = 0
	if m.misled(l, queue) {
		m.GivenBy = item.ID
	}
	m.Given = l.Version
	return true
}

// Decline notes that an operator has cancelled the item that would have brought the present version.
func (m *LaneMemory) Decline(l *License) { m.Given, m.GivenBy = max(m.Given, l.Version), 0 }

// LastToTell reports whether no item would be left to bring the queue the present version, if this one were
// cancelled along with others. newestWaiting is the ID of the lane's newest waiting item, or 0.
func (lane *Lane) LastToTell(item *Item, newestWaiting int64, alsoCancelled map[int64]bool) bool {
	headGoes := lane.Head == item.ID || alsoCancelled[lane.Head] || lane.HeadState == Leased
	return item.InLane() && (item.EventRow == 0 || headGoes && (newestWaiting == 0 || newestWaiting == item.ID))
}

// CarriesChange reports whether cancelling an item would leave the queue with an outdated picture of the license.
func (m *LaneMemory) CarriesChange(item *Item, lastToTell bool, l *License, queue QueueSettings) bool {
	broughtIt := m.GivenBy == item.ID && m.Given == l.Version && Cancel.AppliesTo(item.State)
	return broughtIt || lastToTell && m.misled(l, queue)
}

// LanePlan is what has to change in a lane.
type LanePlan struct {
	// MakeWait is the ID of a ready item that has to wait again, and MakeReady that of a waiting one whose turn it is.
	MakeWait, MakeReady int64
	// Add is the state of a new change item, or "" if none is needed.
	Add ItemState
}

// Plan decides which item of the lane is ready, and sees to it that one will bring the queue the license's present version.
func (lane *Lane) Plan(l *License, queue QueueSettings) (plan LanePlan) {
	if lane.HeadState == Leased {
		// The lane is planned again when the lease ends.
		return plan
	}
	if lane.Head != 0 && lane.WaitsFor(lane.HeadEvent, l, queue) == "" {
		if lane.HeadState == Waiting {
			plan.MakeReady = lane.Head
		}
		return plan
	}
	if lane.HeadState == Ready {
		plan.MakeWait = lane.Head
	}
	changeMayGo := lane.WaitsFor(0, l, queue) == ""
	needsItem := lane.ChangeItem == 0 && !l.Stale && lane.behind(l, queue)
	switch {
	case changeMayGo && needsItem:
		plan.Add = Ready
	case changeMayGo:
		plan.MakeReady = lane.ChangeItem
	case needsItem && lane.Head == 0:
		plan.Add = Waiting
	}
	return plan
}

// WillBringView reports whether a change item is still to be leased, so that a backfill need not add another.
func (lane *Lane) WillBringView() bool {
	return lane.ChangeItem != 0 || lane.HeadState == Ready && lane.HeadEvent == 0
}

// WaitsForState reports whether the lane has work that a stale view holds back.
func (lane *Lane) WaitsForState(l *License, queue QueueSettings) bool {
	return l.Stale && queue.WaitForState && lane.Head != 0 && lane.HeadState != Leased
}

// NewChangeItem is an item that tells a queue of a change which no event announced.
func NewChangeItem(id int64, queue string, l *License, state ItemState, now Time) *Item {
	return &Item{
		ItemOrigin:   ItemOrigin{ID: id, Queue: queue, Source: l.Source, LicenseRow: l.ID, CreatedAt: now},
		ItemProgress: ItemProgress{State: state},
	}
}
