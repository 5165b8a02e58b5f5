package config

import "testing"

func TestValidYAMLInAnySpellingIsRead(t *testing.T) {
	c := load(t, `%YAML 1.2
---
x-patient: &patient
  max_attempts: 1_000
  wait_for_mapping: no
  retry_delay: 5s
sources: {default: {environment: !!str sandbox}}
endpoints:
  ? default
  : secret: hunter2
retention: >
  1d12h
queues:
  one:
    <<: *patient
    retry_delay: "7s"
  two: *patient
...
`)
	one := c.Queues["one"]
	equal(t, []any{one.MaxAttempts, one.WaitForMapping, one.RetryDelay.String(), c.Queues["two"].RetryDelay.String(), c.Retention.Hours()}, []any{1000, false, "7s", "5s", 36.0})
}

func TestAKeyThatOnlyLooksLikeASecretsTwinMayStandBesideIt(t *testing.T) {
	c := load(t, "sources: {default: {environment: sandbox}}\nendpoints: {default: {secret: hunter2}}\n"+
		"tls: {acme: {domains: hooks.example.com, ca: 'https://127.0.0.1:14000/dir', ca_file: roots.pem}}")
	equal(t, c.TLS.ACME.CAFile, "roots.pem")
}
