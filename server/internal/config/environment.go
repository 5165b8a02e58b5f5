package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const prefix = "LICENSEHOOK_"

const (
	defaultSource   = "sources." + DefaultName
	defaultQueue    = "queues." + DefaultName
	defaultEndpoint = "endpoints." + DefaultName
)

// knownVariables are the keys that the environment can set. A secret's variable
// has a twin that ends in _FILE.
var knownVariables = []struct{ name, key string }{
	{"SECRET", defaultEndpoint + ".secret"},
	{"PREVIOUS_SECRET", defaultEndpoint + ".previous_secret"},
	{"ENVIRONMENT", defaultSource + ".environment"},
	{"API_KEY", defaultSource + ".api_key"},
	{"API_URL", defaultSource + ".api_url"},
	{"API_RATE", defaultSource + ".api_rate"},
	{"PUSH_URL", defaultQueue + ".push.url"},
	{"PUSH_SECRET", defaultQueue + ".push.secret"},
	{"DATABASE", "database"},
	{"INGRESS_ADDR", "ingress_addr"},
	{"CONSOLE_ADDR", "console_addr"},
	{"GRPC_ADDR", "grpc_addr"},
	{"ADMIN_TOKEN", "admin_token"},
	{"ADMIN_TOKEN_PATH", "admin_token_path"},
	{"MARK_DIRECTORY", "mark_directory"},
	{"PUBLIC_URL", "public_url"},
	{"CONSOLE_URL", "console_url"},
	{"LOG_LEVEL", "log_level"},
	{"LOG_FORMAT", "log_format"},
	{"RETENTION", "retention"},
	{"TLS_CERT_FILE", "tls.cert_file"},
	{"TLS_KEY_FILE", "tls.key_file"},
	{"TLS_API_CERT_FILE", "tls.api_cert_file"},
	{"TLS_API_KEY_FILE", "tls.api_key_file"},
	{"ACME_DOMAINS", "tls.acme.domains"},
	{"ACME_EMAIL", "tls.acme.email"},
	{"ENCRYPTED_ELSEWHERE", "tls.encrypted_elsewhere"},
	{"NOTIFY_URL", "notify_url"},
	{"HEARTBEAT_URL", "heartbeat_url"},
	{"BACKUP_DIRECTORY", "backup.directory"},
}

// othersVariable matches NAME=value for what is not the server's to read: the
// client commands' and tests' variables, and those that Kubernetes sets in
// every pod once a service is named licensehook.
var othersVariable = regexp.MustCompile(`^` + prefix + `(` +
	`(ADDR|TOKEN|TOKEN_FILE|CA_FILE|CONFIG|TLS\w*|TEST_\w*)=|` +
	`(\w+_)?(SERVICE_(HOST|PORT\w*)=|PORT_\d+_\w+=|PORT=(tcp|udp)://))`)

// ourVariables leaves out empty variables, which is how Compose files and unit
// files pass one that is not set.
func ourVariables(environ []string) map[string]string {
	variables := map[string]string{}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, prefix) {
			variables[name] = value
		}
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	return variables
}

func (l *loader) readEnvironment(variables map[string]string) {
	var known []string
	scratch := loader{config: Default(), endpoints: map[string]*endpointKeys{}}
	for _, v := range knownVariables {
		name, twin := prefix+v.name, prefix+v.name+"_FILE"
		known = append(known, name)
		_, isSecret := scratch.setting(v.key).(*Secret)
		if isSecret {
			known = append(known, twin)
		}
		var err error
		switch text, file := variables[name], variables[twin]; {
		case isSecret && file != "" && text != "":
			l.fail(v.key, twin, "cannot be set together with "+name)
		case isSecret && file != "":
			l.origins[v.key] = twin
			*l.setting(v.key).(*Secret), err = l.readSecret(file)
		case text != "":
			l.origins[v.key] = name
			err = setVariable(l.setting(v.key), text)
		}
		if err != nil {
			l.fail(v.key, l.origins[v.key], err.Error())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if !slices.Contains(known, name) && !othersVariable.MatchString(name+"="+variables[name]) {
			l.fail(name, "", "is not a known variable"+suggestion(name, known))
		}
	}
}

func setVariable(setting any, text string) error {
	if list, ok := setting.(*[]string); ok {
		*list = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		return nil
	}
	// An environment file saved on Windows leaves a carriage return behind.
	return setValue(setting, strings.TrimRight(text, "\r\n"))
}

// setting returns a pointer to a key of knownVariables, and adds the default
// source, endpoint or queue if the key is one of theirs.
func (l *loader) setting(key string) any {
	var fields []field
	switch {
	case strings.HasPrefix(key, defaultSource):
		fields = settingsOf(defaultSource, entry(l.config.Sources, DefaultName, DefaultSource))
	case strings.HasPrefix(key, defaultEndpoint):
		fields = settingsOf(defaultEndpoint, entry(l.endpoints, DefaultName, newEndpointKeys))
	case strings.HasPrefix(key, defaultQueue):
		fields = settingsOf(defaultQueue, entry(l.config.Queues, DefaultName, DefaultQueue))
	default:
		fields = settingsOf("", l.config)
	}
	return fields[slices.IndexFunc(fields, func(f field) bool { return f.key == key })].setting
}
