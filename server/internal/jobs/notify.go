package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store/model"
)

// notify announces new trouble, its growth and its end. Each replica tells of its own, and one at a time of the rest.
func (j *Jobs) notify(ctx context.Context, cfg *config.Config) error {
	replica := j.Replica()
	err := j.tell(ctx, cfg, replica.Items(), j.told, func(_ context.Context, n model.Notice) error {
		if j.told = slices.DeleteFunc(slices.Clone(j.told), func(old *model.Notice) bool { return old.Name == n.Name }); n.Title != "" {
			j.told = append(j.told, &n)
		}
		return nil
	})
	if err != nil || replica.StoreFailure != nil {
		return err
	}
	return j.Store.RunJob(ctx, "notify", cfg.Attention.CheckInterval/2, func(ctx context.Context) error {
		sum, err := j.Store.Summarize(ctx, "")
		if err != nil {
			return err
		}
		told, err := j.Store.Notices(ctx)
		if err != nil {
			return err
		}
		return j.tell(ctx, cfg, attention.Find(cfg, sum, attention.Replica{}), told, j.Store.PutNotice)
	})
}

// tell posts before it records, so a crash in between repeats a message rather than losing it.
func (j *Jobs) tell(ctx context.Context, cfg *config.Config, items []attention.Item, told []*model.Notice, record func(context.Context, model.Notice) error) error {
	// If this job's own failure gets through, it is over.
	items = slices.DeleteFunc(items, func(i attention.Item) bool { return i.Kind == attention.JobFailing && i.Subject == "notify" })
	// A reload gives a message under way a moment to be recorded, or its trouble's end would never be told.
	stopping := ctx
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(stopping, func() { time.AfterFunc(2*time.Second, cancel) })()
	for _, u := range updates(items, told, j.Store.Now(), 2*cfg.Attention.CheckInterval, cmp.Or(cfg.ConsoleURL, j.ConsoleURL)) {
		if u.text != "" {
			if err := post(ctx, cfg.NotifyURL, u.text); err != nil {
				return err
			}
		}
		if err := record(ctx, u.notice); err != nil {
			return err
		}
	}
	return nil
}

// update is a notice to record, and the message to post first if there is one. A notice without a title is over.
type update struct {
	text   string
	notice model.Notice
}

// longestPause is how seldom trouble that keeps growing is announced. The pause doubles up to that.
const longestPause = time.Hour

func updates(items []attention.Item, told []*model.Notice, now model.Time, firstPause time.Duration, console string) (all []update) {
	for _, item := range items {
		i := slices.IndexFunc(told, func(n *model.Notice) bool { return n.Name == item.Name() })
		if i < 0 {
			all = append(all, update{announcement(item, console), model.Notice{Name: item.Name(), Title: item.Title, Count: item.Count, ToldAt: now}})
			continue
		}
		n, text := *told[i], ""
		n.GoneSince, n.Count = 0, min(n.Count, item.Count)
		if quiet := now.Sub(n.ToldAt).Abs(); item.Count > n.Count && quiet >= min(firstPause<<min(n.Repeats, 16), longestPause) {
			if n.Repeats++; quiet > 2*longestPause {
				n.Repeats = 0
			}
			n.Title, n.Count, n.ToldAt, text = item.Title, item.Count, now, announcement(item, console)
		}
		if n != *told[i] {
			all = append(all, update{text, n})
		}
	}
	for _, n := range told {
		switch {
		case slices.ContainsFunc(items, func(i attention.Item) bool { return i.Name() == n.Name }):
		case n.GoneSince == 0:
			// Trouble that comes and goes is over only when it stays away for a second look.
			gone := *n
			gone.GoneSince = now
			all = append(all, update{notice: gone})
		default:
			all = append(all, update{"licensehook has recovered from: " + plainText(n.Title), model.Notice{Name: n.Name}})
		}
	}
	return all
}

func announcement(item attention.Item, console string) string {
	if item.Source != "" && item.Source != config.DefaultName {
		item.Title += " (source " + item.Source + ")"
	}
	// Discord takes 2,000 characters.
	text := plainText(fmt.Sprintf("licensehook needs attention: %.200s\n%.900s\nNext step: %s", item.Title, item.Cause, item.NextStep))
	return text + "\n" + strings.TrimSuffix(console, "/") + item.Link()
}

// plainText keeps an ID or an error's words from becoming a link or a mention. The chats share no
// way of escaping, so the marks are swapped for ones that only look alike.
var plainText = strings.NewReplacer("<", "‹", ">", "›", "@", "＠", "](", "] (", "://", ":\u200b//").Replace

// post sends the one field that Slack, Mattermost, Discord and Google Chat all take.
func post(ctx context.Context, to config.Secret, text string) error {
	body, err := json.Marshal(map[string]string{"text": text})
	if err != nil {
		return err
	}
	return call(ctx, "notify_url", http.MethodPost, to, body)
}
