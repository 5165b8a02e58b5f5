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
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 1 << 20
	// fileSuffix makes the twin of a secret's key, which names a file to read.
	fileSuffix = "_file"
)

// The library refuses any version but 1.1, though it reads 1.2.
var versionDirective = regexp.MustCompile(`(?m)^\x{FEFF}?%YAML 1\.2\b`)

// readFile walks the YAML itself, because the library's decoder names no full
// path and quotes the values that it cannot take.
func (l *loader) readFile() error {
	if l.isPipe(l.path) {
		return ErrPiped
	}
	data, err := readAtMost(l.path, maxFileBytes)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(versionDirective.ReplaceAll(data, nil)))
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
	for _, pair := range pairsOf(node, 0) {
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

// maxMergeDepth ends a mapping that merges itself.
const maxMergeDepth = 4

// pairsOf lists a mapping's keys with their values, and then those that it takes over with << and does not set itself.
func pairsOf(node *yaml.Node, depth int) (pairs [][]*yaml.Node) {
	var merged [][]*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		parents := []*yaml.Node{pair[1]}
		if pair[1].Kind == yaml.SequenceNode {
			parents = pair[1].Content
		}
		if pair[0].ShortTag() != "!!merge" || depth == maxMergeDepth || slices.ContainsFunc(parents, func(n *yaml.Node) bool { return resolve(n).Kind != yaml.MappingNode }) {
			pairs = append(pairs, pair)
			continue
		}
		for _, parent := range parents {
			merged = append(merged, pairsOf(resolve(parent), depth+1)...)
		}
	}
	for _, pair := range merged {
		if !slices.ContainsFunc(pairs, func(own []*yaml.Node) bool { return own[0].Value == pair[0].Value }) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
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
		} else if !strings.HasPrefix(key, "x-") { // as in Compose files, such a key only holds anchors
			l.fail(key, l.origins[key], "is not a known key"+suggestion(name, slices.Sorted(maps.Keys(settings))))
		}
	})
	for _, f := range fieldsOf(section) {
		key := join(path, f.key)
		if _, isSecret := f.setting.(*Secret); isSecret && l.origins[key+fileSuffix] != "" {
			twin := l.origins[key+fileSuffix]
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
		*secret, err = l.readSecret(plainText(node, setting))
	default:
		err = setValue(setting, plainText(node, setting))
	}
	if err != nil {
		l.fail(key, l.line(node), err.Error())
	}
}

// plainText is a scalar in the spelling that a variable would have: yes is true, 1_000 is 1000, and a block has no last line break.
func plainText(node *yaml.Node, setting any) string {
	var flag bool
	var number float64
	switch setting.(type) {
	case *bool:
		if node.Decode(&flag) == nil {
			return strconv.FormatBool(flag)
		}
	case *int, *int64, *float64:
		// YAML's versions disagree about a leading zero, which people mean as decimal.
		if strings.Trim(node.Value, "0123456789") != "" && node.Decode(&number) == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return strings.TrimRight(node.Value, "\n")
}
