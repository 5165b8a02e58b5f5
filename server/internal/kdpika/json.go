package kdpika

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/store/model"
)

// parseObject checks a document and returns it without a copy, so every string
// taken from the result must be cloned before it is handed out.
func parseObject(body []byte, maxDepth int) (gjson.Result, error) {
	// Depth goes first, because gjson validates by recursion.
	if deeperThan(body, maxDepth) {
		return gjson.Result{}, fmt.Errorf("is nested deeper than %d levels", maxDepth)
	}
	if !gjson.ValidBytes(body) {
		return gjson.Result{}, errors.New("is not valid JSON")
	}
	root := gjson.Parse(unsafe.String(unsafe.SliceData(body), len(body)))
	if !root.IsObject() {
		return gjson.Result{}, errors.New("is not a JSON object")
	}
	return root, nil
}

func deeperThan(body []byte, limit int) bool {
	depth := 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			for i++; i < len(body) && body[i] != '"'; i++ {
				if body[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > limit {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}

// nameFault says why a value cannot serve as an ID or a name, or "" if it can.
func nameFault(value gjson.Result) string {
	switch {
	case !value.Exists():
		return "is missing"
	case value.Type != gjson.String:
		return "is not a string"
	case value.Str == "":
		return "is empty"
	}
	return model.IDFault(value.Str)
}

// IDText returns a copy of a value that can serve as an ID, or "". A number
// keeps its digits.
func IDText(value gjson.Result) string {
	if value.Type == gjson.Number {
		value.Type, value.Str = gjson.String, value.Raw
	}
	if nameFault(value) != "" {
		return ""
	}
	return strings.Clone(value.Str)
}

// firstID returns the first usable ID at paths, and its path.
func firstID(in gjson.Result, paths []string) (id, path string) {
	for _, path := range paths {
		if id := IDText(in.Get(path)); id != "" {
			return id, path
		}
	}
	return "", ""
}

// displayText returns a copy of a string or number that any database and
// protobuf will take, cut to limit bytes. Other values give "".
func displayText(value gjson.Result, limit int) string {
	text := value.Str
	if value.Type == gjson.Number {
		text = value.Raw
	}
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "")
	}
	return strings.Clone(text)
}
