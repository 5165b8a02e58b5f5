package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 1 << 20
	// fileSuffix makes the twin of a secret's key, which names a file to read.
	fileSuffix = "_file"
)

// readFile walks the YAML itself, because the library's decoder names no full
// path and quotes the values that it cannot take.
func (l *loader) readFile() error {
	data, err := readAtMost(l.path, maxFileBytes)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for read := false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && strings.Contains(err.Error(), "anchor"):
			// The library's text would repeat the value, which may be a secret.
			return errors.New("a value begins with * or & but is no YAML alias; put it in quotes")
		case err != nil:
			return err
		case isNull(document.Content[0]):
		case read:
			return fmt.Errorf("line %d: a second YAML document begins; remove the ---", document.Line)
		default:
			l.readSection("", document.Content[0], l.config)
			read = true
		}
	}
}

func (l *loader) line(node *yaml.Node) string { return fmt.Sprintf("%s line %d", l.path, node.Line) }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// What follows a colon or an equals sign in a key is a value that lacks its space.
var afterKey = regexp.MustCompile(`(?s)([:=[:cntrl:]]).+`)

// eachKey visits the keys of a YAML mapping, and records their lines.
func (l *loader) eachKey(path string, node *yaml.Node, visit func(name, key string, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		if !isNull(node) {
			l.fail(cmp.Or(path, "the file"), l.line(node), "must hold keys and values, as in `key: value`")
		}
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name := afterKey.ReplaceAllString(resolve(pair[0]).Value, "...")
		key := join(path, name)
		if earlier := l.origins[key]; earlier != "" {
			l.fail(key, l.line(pair[0]), "is already set at "+earlier)
			continue
		}
		l.origins[key] = l.line(pair[0])
		visit(name, key, resolve(pair[1]))
	}
}

func (l *loader) readSection(path string, node *yaml.Node, section any) {
	settings := map[string]any{}
	for _, f := range fieldsOf(section) {
		settings[f.key] = f.setting
		if secret, ok := f.setting.(*Secret); ok {
			settings[f.key+fileSuffix] = secret
		}
	}
	l.eachKey(path, node, func(name, key string, value *yaml.Node) {
		if setting, known := settings[name]; known {
			l.readSetting(key, value, setting)
		} else {
			l.fail(key, l.origins[key], "is not a known key"+suggestion(name, slices.Sorted(maps.Keys(settings))))
		}
	})
	for _, f := range fieldsOf(section) {
		key := join(path, f.key)
		if twin := l.origins[key+fileSuffix]; twin != "" && settings[f.key+fileSuffix] != nil {
			if l.origins[key] != "" {
				l.fail(key+fileSuffix, twin, "cannot be set together with "+f.key)
			}
			l.origins[key] = twin
		}
	}
}

func (l *loader) readSetting(key string, node *yaml.Node, setting any) {
	switch p := setting.(type) {
	case *map[string]*Source:
		readEntries(l, key, node, *p, DefaultSource)
	case *map[string]*Endpoint:
		readEntries(l, key, node, l.endpoints, newEndpointKeys)
	case *map[string]*Queue:
		readEntries(l, key, node, *p, DefaultQueue)
	case *map[string]*Secret:
		*p = map[string]*Secret{}
		l.eachKey(key, node, func(name, key string, value *yaml.Node) {
			name = strings.TrimSuffix(name, fileSuffix)
			(*p)[name] = new(Secret)
			l.readScalar(key, value, (*p)[name])
		})
	case *[]string:
		*p = readList[string](l, key, node)
	case *[]Secret:
		*p = readList[Secret](l, key, node)
	default:
		if isSection(setting) {
			l.readSection(key, node, setting)
		} else {
			l.readScalar(key, node, setting)
		}
	}
}

func readEntries[T any](l *loader, path string, node *yaml.Node, entries map[string]*T, create func() *T) {
	l.eachKey(path, node, func(name, key string, value *yaml.Node) {
		if !validName.MatchString(name) {
			l.fail(key, l.origins[key], nameRule)
			return
		}
		l.readSection(key, value, entry(entries, name, create))
	})
}

// readList takes a single value as a list of one.
func readList[T any](l *loader, key string, node *yaml.Node) []T {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	list := make([]T, len(items))
	for i, item := range items {
		l.readScalar(key, resolve(item), &list[i])
	}
	return list
}

func (l *loader) readScalar(key string, node *yaml.Node, setting any) {
	var err error
	secret, isSecret := setting.(*Secret)
	switch {
	case node.Kind != yaml.ScalarNode:
		err = errors.New("must be a single value; put it in quotes if it begins with [ or {")
	case isNull(node), node.Style&yaml.TaggedStyle != 0 && node.Value == "":
		err = errors.New("has no value; give it one or remove it, and use quotes if it begins with !, & or #")
	case isSecret && (strings.HasSuffix(key, fileSuffix) || strings.HasSuffix(key, fileSuffix+"s")):
		*secret, err = ReadSecret(node.Value)
	default:
		err = setValue(setting, node.Value)
	}
	if err != nil {
		l.fail(key, l.line(node), err.Error())
	}
}
