package client

import (
	"context"
	"sync/atomic"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// The values of [Item.Access].
const (
	Granted = pb.Access_ACCESS_GRANTED
	Denied  = pb.Access_ACCESS_DENIED
	Unknown = pb.Access_ACCESS_UNKNOWN
)

// Item is a leased work item: its Event, Body, Mapping and License as they were at lease time.
// License is nil if the item is about no license, and Mapping if the license has none.
type Item struct {
	*pb.LeasedItem
	// Note, if the handler sets it, shows on the item once that is done.
	Note string

	run    *run
	token  string
	ctx    context.Context
	cancel context.CancelCauseFunc
	expiry *time.Timer // cancels ctx unless a renewal comes first
	parked atomic.Bool // the ledger has ended the lease
}

// Access is Granted, Denied or Unknown. Unknown, which includes an item about no
// license, means: change nothing.
func (item *Item) Access() pb.Access {
	if access := item.GetLicense().GetAccess(); access == Granted || access == Denied {
		return access
	}
	return Unknown
}
