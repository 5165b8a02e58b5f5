package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/ingress"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (a *API) GetStatus(ctx context.Context, r *pb.GetStatusRequest) (*pb.Status, error) {
	c := a.call(ctx)
	source := c.sources(r.Source)
	return answer(c, func() (*store.Summary, error) { return a.Store.Summarize(ctx, source) }, func(sum *store.Summary) *pb.Status {
		replica := a.Replica()
		if c.Source != "" {
			replica.FailingWork, replica.ReloadFailure = nil, nil
			// Unknown paths and jobs' errors may tell of other sources.
			sum.FailingJobs, sum.Tallies = nil, slices.DeleteFunc(sum.Tallies, func(t model.Tally) bool { return t.Subject == "" })
		}
		status := &pb.Status{
			Version: a.Version, Database: a.Store.Database(), Now: timestamp(sum.Now), RestoredFrom: timestamp(sum.RestoredFrom),
			Queues:  c.toQueues(sum),
			Sources: each(sum.Sources, func(s *store.SourceSummary) *pb.SourceStatus { return c.toSource(s, sum) }),
			Attention: each(attention.Find(c.config, sum, replica), func(i attention.Item) *pb.Attention {
				return &pb.Attention{
					Kind: attentionKinds.values[i.Kind], Source: i.Source, Subject: i.Subject, Title: i.Title,
					Cause: strings.TrimSpace(i.Cause + " " + i.Untrusted), Link: i.Link(), NextStep: i.NextStep, Count: i.Count, Critical: i.Critical,
				}
			}),
		}
		shown := map[string]bool{"": true}
		for _, name := range slices.Sorted(maps.Keys(c.config.Endpoints)) {
			if shown[name] = source == "" || c.config.Endpoints[name].Source == source; shown[name] {
				status.Endpoints = append(status.Endpoints, c.toEndpoint(name, cmp.Or(c.config.PublicURL, a.IngressURL), sum))
			}
		}
		slices.SortFunc(sum.Tallies, func(a, b model.Tally) int { return cmp.Compare(b.LastAt, a.LastAt) })
		for _, t := range sum.Tallies {
			if t.Kind == model.TallyRejection && shown[t.Subject] && !strings.HasPrefix(t.Detail, attention.VendorLike) {
				status.Rejections = append(status.Rejections, &pb.Rejection{Endpoint: t.Subject, Cause: t.Detail, Count: t.N, LastAt: timestamp(t.LastAt), LastPath: t.LastText})
			}
		}
		return status
	})
}

func (c *call) toSource(s *store.SourceSummary, sum *store.Summary) *pb.SourceStatus {
	counts, events := sum.Counts, sum.Counts.Of(model.CountEvents, s.Name, "")
	status := &pb.SourceStatus{
		Name: s.Name, Environment: s.Environment, HasApiKey: c.config.Sources[s.Name] != nil && c.config.Sources[s.Name].APIKey != "",
		Events: events.Sum(), EventTypes: map[string]int64{}, Mappings: counts.Of(model.CountMappings, s.Name, "").Sum(),
		Licenses: counts.Licenses(s.Name, model.AnyLicense), UnmappedLicenses: counts.Licenses(s.Name, model.Unmapped),
		FailingLicenses: counts.Licenses(s.Name, model.Failing), MissingLicenses: counts.Licenses(s.Name, model.Missing),
		OpenQuarantine: counts.OpenEntries(s.Name).Sum(), UncertainOperations: counts.UncertainOperations(s.Name),
		LastFetchAt: timestamp(s.LastFetchAt), LastFetchError: s.LastError, Reconcile: toProgress(s.Sweep),
		AwaitedFetches: s.AwaitedFetches, FetchWait: durationpb.New(s.FetchWait.Round(time.Second)),
	}
	for _, ofType := range events {
		status.EventTypes[ofType.Name] = ofType.N
	}
	if s.PausedUntil > sum.Now {
		status.FetchesPausedUntil = timestamp(s.PausedUntil)
	}
	return status
}

func (c *call) toEndpoint(name, base string, sum *store.Summary) *pb.EndpointStatus {
	endpoint := c.config.Endpoints[name]
	status := &pb.EndpointStatus{Name: name, Source: endpoint.Source, Url: strings.TrimSuffix(base, "/") + "/webhooks/" + name}
	for i, secret := range endpoint.Secrets {
		verified := sum.Tallies.Latest(model.TallySecret, name, ingress.Fingerprint(secret))
		status.Secrets = append(status.Secrets, &pb.SecretStatus{Position: int32(i + 1), LastVerifiedAt: timestamp(verified.LastAt)})
	}
	if last := sum.Tallies.Latest(model.TallySecret, name); last.LastAt != 0 {
		status.ClockOffset = seconds(last.LastValue)
	}
	return status
}

func (a *API) GetStatistics(ctx context.Context, r *pb.GetStatisticsRequest) (*pb.Statistics, error) {
	c := a.call(ctx)
	source, step, n := c.sources(r.Source), time.Minute, 60
	switch r.Span {
	case pb.Span_SPAN_DAY:
		step, n = 30*time.Minute, 48
	case pb.Span_SPAN_WEEK:
		step, n = 3*time.Hour, 56
	}
	return answer(c, func() ([]model.Point, error) { return a.Store.Series(ctx, source, step, n) },
		func(points []model.Point) *pb.Statistics {
			return &pb.Statistics{Step: durationpb.New(step), Points: each(points, toPoint)}
		})
}

func toPoint(p model.Point) *pb.StatisticsPoint {
	m, done := p.Metrics, p.Metrics[model.MetricDone]
	point := &pb.StatisticsPoint{
		At: timestamp(p.At), Accepted: m[model.MetricAccepted].N, Duplicate: m[model.MetricDuplicate].N, Quarantined: m[model.MetricQuarantined].N,
		Rejected: m[model.MetricRejected].N, Unavailable: m[model.MetricUnavailable].N, Done: done.N,
	}
	if backlog := m[model.MetricBacklog]; backlog.N > 0 {
		point.Backlog = &backlog.Peak
	}
	if done.N > 0 {
		point.MeanTimeToDone = durationpb.New(time.Duration(done.Total/done.N) * time.Microsecond)
		point.MaxTimeToDone = durationpb.New(time.Duration(done.Peak) * time.Microsecond)
	}
	return point
}

func (a *API) Search(ctx context.Context, r *pb.SearchRequest) (*pb.SearchResponse, error) {
	c := a.call(ctx)
	source, text := c.sources(r.Source), strings.TrimSpace(c.required("query", r.Query))
	before := c.position("page_token", r.PageToken)
	return answer(c, func() (store.List[store.Hit], error) {
		return a.Store.Search(ctx, source, text, c.SeesDetails(), before)
	},
		func(list store.List[store.Hit]) *pb.SearchResponse {
			return &pb.SearchResponse{NextPageToken: pageToken(list.Next), Hits: each(list.Records, func(h *store.Hit) *pb.SearchHit {
				return &pb.SearchHit{Kind: h.Kind, Source: h.Source, Id: h.ID, Matched: h.Matched, CustomerId: h.CustomerID}
			})}
		})
}

func (a *API) GetTimeline(ctx context.Context, r *pb.GetTimelineRequest) (*pb.GetTimelineResponse, error) {
	c := a.call(ctx)
	key, page := c.license(r), c.page(r)
	return answer(c, func() (store.List[store.Moment], error) { return a.Store.Timeline(ctx, key, page) }, c.toTimeline)
}

func (c *call) toTimeline(list store.List[store.Moment]) *pb.GetTimelineResponse {
	return &pb.GetTimelineResponse{Entries: each(list.Records, c.toMoment), NextPageToken: pageToken(list.Next)}
}

func (c *call) toMoment(m *store.Moment) *pb.TimelineEntry {
	entry := &pb.TimelineEntry{At: timestamp(m.At), LicenseId: m.LicenseID}
	switch record := m.Record.(type) {
	case *model.Event:
		entry.Entry = &pb.TimelineEntry_Event{Event: toEvent(record)}
	case *model.Item:
		entry.Entry = &pb.TimelineEntry_WorkItem{WorkItem: c.toItem(record)}
	case *model.Operation:
		entry.Entry = &pb.TimelineEntry_Operation{Operation: c.toOperation(record)}
	case *model.Change:
		change := &pb.LicenseChange{Version: record.Version, Status: record.Status, Access: pb.Access_ACCESS_DENIED, ExpiresAt: timestamp(record.ExpiresAt), Cause: string(record.Cause)}
		if record.Granted {
			change.Access = pb.Access_ACCESS_GRANTED
		}
		entry.Entry = &pb.TimelineEntry_Change{Change: change}
	}
	return entry
}

func (a *API) ConfirmRestore(ctx context.Context, r *pb.ConfirmRestoreRequest) (*pb.ConfirmRestoreResponse, error) {
	c := a.call(ctx)
	if c.required("note", r.Note); c.err != nil {
		return nil, c.err
	}
	return &pb.ConfirmRestoreResponse{}, a.Store.ConfirmRestore(ctx, c.Actor(), r.Note)
}
