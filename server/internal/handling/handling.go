// Package handling is what "licensehook worker" and push share on top of the Go library:
// which items are acted on, how that goes through the ledger, and the JSON that the other side gets.
package handling

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

// Rules say which items are acted on, and under what effect.
type Rules struct {
	// Access is "granted", "denied" or "any". It defaults to "granted" with an effect, and otherwise to "any".
	Access string `yaml:"access"`
	// Effect, if set, puts the action under the ledger: once for a license, or once for each value at the path Reference in the body.
	Effect     string `yaml:"effect"`
	Once       bool   `yaml:"once"`
	Reference  string `yaml:"reference"`
	Idempotent bool   `yaml:"idempotent"`
}

// Check names the settings as prefix and then their own name.
func (r Rules) Check(prefix string) error {
	switch {
	case !slices.Contains([]string{"", "any", "granted", "denied"}, r.Access):
		return fmt.Errorf("%saccess must be granted, denied or any", prefix)
	case r.Effect != "" && r.Once == (r.Reference != ""):
		return fmt.Errorf("%seffect needs either %[1]sonce or %[1]sreference", prefix)
	case r.Effect == "" && (r.Once || r.Idempotent || r.Reference != ""):
		return fmt.Errorf("%sonce, %[1]sreference and %[1]sidempotent need %[1]seffect", prefix)
	}
	return nil
}

// Takes reports whether an item is acted on. The others are simply completed.
func (r Rules) Takes(item *client.Item) bool {
	switch {
	case r.Access == "denied" && item.Access() != client.Denied,
		(r.Access == "granted" || r.Access == "" && r.Effect != "") && item.Access() != client.Granted:
		return false
	case r.Effect != "" && item.Event.GetLicenseId() == "":
		// An effect belongs to a license.
		return false
	}
	// A license.reconciled item has no body, and so names no occurrence.
	return r.Reference == "" || item.Event.GetEventId() != ""
}

// Handle acts on an item if the rules take it and the ledger allows. effect has its timing, and the rules fill in the rest.
func (r Rules) Handle(ctx context.Context, item *client.Item, effect client.Effect, act client.Perform) (err error) {
	switch {
	case !r.Takes(item):
		return nil
	case r.Effect == "":
		_, err = act(ctx)
		return err
	case r.Reference != "":
		if effect.Reference, err = referenceIn(item.Body, r.Reference); err != nil {
			return client.Permanent(err)
		}
	}
	effect.Name, effect.Once, effect.Idempotent = r.Effect, r.Once, r.Idempotent
	_, err = item.Do(ctx, effect, act)
	return err
}

func referenceIn(body []byte, path string) (string, error) {
	switch value := gjson.GetBytes(body, path); {
	case value.Type == gjson.Number:
		return value.Raw, nil // its own digits, however many
	case value.Type == gjson.String && value.Str != "":
		return value.Str, nil
	}
	return "", errors.New("the body has no text or number at " + path + ": correct the reference, or use a queue that takes only events which have it")
}

// JSON is the item as the REST API gives it, on one line, with the body once
// more as "payload". That is spliced in as text, so its numbers keep their digits.
func JSON(item *pb.LeasedItem) ([]byte, error) {
	fields, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(item)
	if err != nil {
		return nil, err
	}
	payload := item.Body
	if !json.Valid(payload) || !utf8.Valid(payload) {
		payload = []byte("null")
	}
	var line bytes.Buffer
	err = json.Compact(&line, slices.Concat(bytes.TrimSuffix(fields, []byte("}")), []byte(`,"payload":`), payload, []byte("}")))
	return append(line.Bytes(), '\n'), err
}
