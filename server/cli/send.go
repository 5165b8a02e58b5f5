package cli

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/doctor"
	"github.com/licensehook/licensehook/server/internal/ingress"
	"github.com/licensehook/licensehook/server/internal/kdpika"
)

// sample is the made-up event that send posts when it is given no file.
type sample struct{ event, license, environment string }

func sendCommand() *cobra.Command {
	var (
		made   sample
		target string
	)
	cmd := &cobra.Command{
		Use:   "send [FILE]",
		Short: "Sign a made-up event and post it to a receiver",
		Long: `Sign a made-up event with LICENSEHOOK_SECRET (or LICENSEHOOK_SECRET_FILE) and post
it as KDPika would: a built-in sample, or the exact bytes of FILE (- for standard input).

It is for testing with made-up data, not for pushing real payment events through
again. For those, use "events replay" or "quarantine release".

The plain sample is about no license, so its work item is ready at once. An item
about a license waits for its mapping and for the vendor's answer about it;
"licensehook simulate" stands in for the vendor.

The exit status is 0 if the event is accepted, 6 if it is quarantined or refused,
4 after a 401, 3 after a 404, and 5 if the receiver is away or unable to store it.`,
		Example: exampleLines(
			"licensehook send",
			"licensehook send --event license.revoked --license lic_4f2a",
			"licensehook send sample.json --url https://hooks.example.com/webhooks/default"),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && made != (sample{}) {
				return errors.New("a file is sent as it is, so --event, --license and --environment do not apply")
			}
			if u, err := url.Parse(target); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
				return errors.New("--url must start with http:// or https:// and name a host")
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			secret, err := signingSecret()
			if err != nil {
				return exitError{exitUsage, err}
			}
			body, err := made.bodyOrFile(cmd.InOrStdin(), args)
			if err != nil {
				return exitError{exitUsage, err}
			}
			return postSigned(cmd, target, secret, body)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&target, "url", "http://127.0.0.1:8080/webhooks/default", "where to post it")
	flags.StringVar(&made.event, "event", "", "the sample's event name (default: test.ping, or license.created with --license)")
	flags.StringVar(&made.license, "license", "", "the sample's license ID (default: lic_sample for a license.* event)")
	flags.StringVar(&made.environment, "environment", "", "the sample's environment, live or sandbox (LICENSEHOOK_ENVIRONMENT)")
	completeWith(cmd, "environment", kdpika.Live, kdpika.Sandbox)
	return cmd
}

func signingSecret() (config.Secret, error) {
	text, file := strings.TrimRight(os.Getenv("LICENSEHOOK_SECRET"), "\r\n"), os.Getenv("LICENSEHOOK_SECRET_FILE")
	switch {
	case (text == "") == (file == ""):
		return "", errors.New("set either LICENSEHOOK_SECRET or LICENSEHOOK_SECRET_FILE, to the receiver's signing secret")
	case file == "":
		return config.Secret(text), nil
	}
	secret, err := config.ReadSecret(file)
	if err != nil {
		return "", fmt.Errorf("LICENSEHOOK_SECRET_FILE %w", err)
	}
	return secret, nil
}

func (s sample) bodyOrFile(stdin io.Reader, args []string) ([]byte, error) {
	if len(args) == 0 {
		return s.body()
	}
	if args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stdin = file
	}
	const limit = 16 << 20 // far enough past a receiver's limit to test it
	body, err := io.ReadAll(io.LimitReader(stdin, limit+1))
	if len(body) > limit {
		return nil, errors.New("the file is larger than 16 MiB")
	}
	return body, err
}

func (s sample) body() ([]byte, error) {
	environment := kdpika.NormalizeEnvironment(strings.TrimSpace(cmp.Or(s.environment, os.Getenv("LICENSEHOOK_ENVIRONMENT"))))
	if environment == "" {
		return nil, errors.New("set LICENSEHOOK_ENVIRONMENT or --environment to the receiver's: live or sandbox")
	}
	data := map[string]any{"made_up": true}
	if s.license != "" || kdpika.IsLicenseEvent(s.event) {
		s.event, data["license_id"] = cmp.Or(s.event, "license.created"), cmp.Or(s.license, doctor.SampleLicenseID)
	}
	return json.Marshal(map[string]any{
		"id": doctor.SampleEventPrefix + strings.ToLower(rand.Text()), "event": cmp.Or(s.event, "test.ping"),
		"created_at": time.Now().UTC().Format(time.RFC3339), "environment": environment, "data": data,
	})
}

func postSigned(cmd *cobra.Command, target string, secret config.Secret, body []byte) error {
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	// A body that names neither is sent all the same, to see what the receiver makes of it.
	id, event := safeCell(gjson.GetBytes(body, "id").Str), safeCell(gjson.GetBytes(body, "event").Str)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", kdpika.UserAgent)
	request.Header.Set(ingress.HeaderTest, "1")
	request.Header.Set(kdpika.HeaderEventID, id)
	request.Header.Set(kdpika.HeaderEvent, event)
	request.Header.Set(kdpika.HeaderSignature, kdpika.Sign(secret, time.Now().Unix(), body))
	vendorLike := http.Client{
		Timeout:       12 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	reply, err := vendorLike.Do(request)
	if err != nil {
		return exitWith(exitUnreachable, `no answer from the receiver; check that "licensehook serve" runs, and --url: %w`, err)
	}
	defer reply.Body.Close()

	exit, meaning := explainReply(reply.StatusCode)
	out := newPrinter(cmd.OutOrStdout())
	out.line("Sent %s (%s) to %s", cmp.Or(id, "a body with no id"), cmp.Or(event, "no event name"), request.URL.Redacted())
	out.line("%d %s: %s", reply.StatusCode, http.StatusText(reply.StatusCode), meaning)
	if err := out.Flush(); err != nil || exit == 0 {
		return err
	}
	return exitError{status: exit}
}

// explainReply says what a status means, coming from licensehook.
func explainReply(code int) (exit int, meaning string) {
	const see = ` See "licensehook quarantine list".`
	switch {
	case code == http.StatusAccepted:
		return exitRefused, "quarantined. Its ID is known with other bytes, or it names no license where one is expected." + see
	case code/100 == 2:
		return 0, "accepted. The event is stored, or was already."
	case code/100 == 3:
		return exitRefused, "a redirect. KDPika follows none and counts it as a failure, so give it the final URL."
	case code == http.StatusBadRequest:
		return exitRefused, `the signature is right, but the body has another environment than the source, or no "id" and "event".` + see
	case code == http.StatusUnauthorized:
		return exitAuth, `the secret is not this endpoint's, a proxy changed the request, or the clocks are over 5 minutes apart. "licensehook status" says which.`
	case code == http.StatusNotFound, code == http.StatusMethodNotAllowed:
		return exitNotFound, "no endpoint is there. The URL is the ingress port, then /webhooks/ and the endpoint's name."
	case code == http.StatusRequestEntityTooLarge:
		return exitRefused, "the body is over the receiver's limit, which is 1 MiB by default."
	case code/100 == 5:
		return exitUnreachable, "the receiver could not store it, or a proxy could not reach the receiver. KDPika would try again."
	}
	return exitRefused, "licensehook never answers this, so a proxy or another program did. KDPika would count it as a failure."
}
