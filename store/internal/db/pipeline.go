package db

import (
	"context"
	"slices"
)

// Pipelined returns a transaction whose writes travel with its next query or its commit. The order of the
// statements stays, and so does what they do, but a write costs no round trip under the lock. Its error comes from that later call.
func Pipelined(t Transaction) Transaction { return &pipeline{Transaction: t} }

type pipeline struct {
	Transaction
	unsent []Statement
}

func (p *pipeline) Run(ctx context.Context, statements ...Statement) error {
	p.unsent = append(p.unsent, statements...)
	if !slices.ContainsFunc(statements, func(s Statement) bool { return s.Scan != nil }) {
		return nil
	}
	statements, p.unsent = p.unsent, nil
	return p.Transaction.Run(ctx, statements...)
}

func (p *pipeline) Commit(ctx context.Context, messages []string, statements ...Statement) error {
	return p.Transaction.Commit(ctx, messages, append(p.unsent, statements...)...)
}
