package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store/model"
)

// notify announces each new piece of trouble once, and its end.
func (j *Jobs) notify(ctx context.Context, cfg *config.Config) error {
	failure := j.Store.Ready()
	if failing := failure != nil; failing != j.toldOfStore {
		text := recovered("The database refused writes")
		if failing {
			text = announced(attention.StoreFailure(failure), cfg)
		}
		if err := post(ctx, cfg.NotifyURL, text); err != nil {
			return err
		}
		j.toldOfStore = failing
	}
	if failure != nil {
		return nil
	}
	return j.Store.RunJob(ctx, "notify", cfg.Attention.CheckInterval/2, func(ctx context.Context) error { return j.compare(ctx, cfg) })
}

// compare posts before it records, so a crash in between repeats a message rather than losing it.
func (j *Jobs) compare(ctx context.Context, cfg *config.Config) error {
	sum, err := j.Store.Summarize(ctx, "")
	if err != nil {
		return err
	}
	told, err := j.Store.Notices(ctx)
	if err != nil {
		return err
	}
	tell := func(text string, n model.Notice) {
		if err == nil && text != "" {
			err = post(ctx, cfg.NotifyURL, text)
		}
		if err == nil {
			err = j.Store.PutNotice(ctx, n)
		}
	}
	// If this job's own failure gets through, it is over.
	items := slices.DeleteFunc(attention.Find(cfg, sum, nil), func(i attention.Item) bool { return i.Kind == attention.JobFailing && i.Subject == "notify" })
	for _, item := range items {
		notice := model.Notice{Name: item.Name(), Title: item.Title}
		if i := slices.IndexFunc(told, func(n *model.Notice) bool { return n.Name == notice.Name }); i < 0 {
			tell(announced(item, cfg), notice)
		} else if told[i].GoneSince != 0 {
			tell("", notice)
		}
	}
	for _, n := range told {
		switch {
		case slices.ContainsFunc(items, func(i attention.Item) bool { return i.Name() == n.Name }):
		case n.GoneSince == 0:
			// Trouble that comes and goes is over only when it stays away for a second look.
			tell("", model.Notice{Name: n.Name, Title: n.Title, GoneSince: sum.Now})
		default:
			tell(recovered(n.Title), model.Notice{Name: n.Name})
		}
	}
	return err
}

func announced(item attention.Item, cfg *config.Config) string {
	return strings.TrimSpace(fmt.Sprintf("licensehook needs attention: %s\n%s\nNext step: %s\n%s", item.Title, item.Cause, item.NextStep, cfg.ConsoleURL))
}

func recovered(title string) string { return "licensehook has recovered from: " + title }

// slackText keeps a stranger's text, such as a path, from becoming a link or a mention.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func post(ctx context.Context, to config.Secret, text string) error {
	body, err := json.Marshal(map[string]any{"text": slackText.Replace(text), "mrkdwn": false})
	if err != nil {
		return err
	}
	return call(ctx, "notify_url", http.MethodPost, to, body)
}

// beat pings while we are ready, so that silence means trouble.
func (j *Jobs) beat(ctx context.Context, to config.Secret) error {
	if j.Ready() != nil {
		return nil
	}
	return call(ctx, "heartbeat_url", http.MethodGet, to, nil)
}

var client = &http.Client{
	Timeout:       10 * time.Second,
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// call keeps the URL, which is a secret, out of its errors.
func call(ctx context.Context, setting, method string, to config.Secret, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, string(to), bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("%s is not a URL", setting)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return fmt.Errorf("calling %s: %w", setting, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %d", setting, response.StatusCode)
	}
	return nil
}
