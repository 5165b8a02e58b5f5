package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
)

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
