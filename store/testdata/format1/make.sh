#!/usr/bin/env bash
# Makes this folder's databases with the binary of release 0.1.0, against its simulator.
# Needs curl, jq, openssl, sqlite3 and pg_dump.
#
#   make.sh BINARY                   writes sqlite.* and backup.db.gz
#   make.sh BINARY postgres://...    writes postgres.*, in an empty database
set -euo pipefail
binary=$1 out=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
export LICENSEHOOK_DATABASE=${2:-$PWD/old.db} LICENSEHOOK_ENVIRONMENT=sandbox LICENSEHOOK_SECRET=made-up-secret
export LICENSEHOOK_API_URL=http://127.0.0.1:18090 LICENSEHOOK_API_KEY=made-up-key LICENSEHOOK_API_RATE=50
export LICENSEHOOK_ADMIN_TOKEN=made-up-token LICENSEHOOK_TOKEN=made-up-token LICENSEHOOK_ADDR=127.0.0.1:19090
export LICENSEHOOK_INGRESS_ADDR=127.0.0.1:18080 LICENSEHOOK_CONSOLE_ADDR=127.0.0.1:18081 LICENSEHOOK_GRPC_ADDR=127.0.0.1:19090
echo 'queues: {default: {}, audit: {wait_for_mapping: false, wait_for_state: false}}' >config.yaml
"$binary" simulate --addr 127.0.0.1:18090 --api-key made-up-key >/dev/null 2>&1 &
simulator=$!
"$binary" serve --config config.yaml 2>log &
server=$!
trap 'kill $simulator $server 2>/dev/null || true' EXIT
sleep 2

api() { curl -sS --fail-with-body -X "$1" "http://127.0.0.1:18081/v1/$2" -H "Authorization: Bearer made-up-token" -H 'Content-Type: application/json' -d "${3:-{\}}"; }
vendor() { curl -sS --fail-with-body "http://127.0.0.1:18090/control/licenses$1" -d "$2"; }
deliver() {
  local body="{\"id\":\"$1\",\"event\":\"$2\",\"environment\":\"sandbox\",\"data\":{\"license_id\":\"$3\"}}${4:-}" at
  at=$(date +%s)
  curl -s --fail http://127.0.0.1:18080/webhooks/default -H "X-LMP-Event-ID: $1" -H "X-LMP-Event: $2" -d "$body" \
    -H "X-LMP-Signature: t=$at,v1=$(printf %s "$at.$body" | openssl dgst -sha256 -hmac made-up-secret -r | cut -d' ' -f1)"
}
lease() { api POST queues/default/work:lease '{"wait": "10s", "lease_duration": "600s"}' | jq -r '.items[0].lease_token'; }
sell() {
  vendor "" "{\"license_id\": \"$1\", \"silent\": true, \"expires_at\": \"2100-01-01T00:00:00Z\", \"customer\": {\"email\": \"$1@example.com\"}}"
  api PUT "mappings/$1" "{\"order_id\": \"order_$1\", \"line_id\": \"1\", \"customer_id\": \"customer_$1\"}"
  deliver "evt_$1" license.created "$1"
}
begin() { api POST operations:begin "{$1, \"effect\": \"email\", \"once\": true, \"lease_duration\": \"600s\"}" | jq -r .token; }

{
  for license in done erased changed revoked; do
    sell $license
    api POST work:complete "{\"lease_tokens\": [\"$(lease)\"]}"
  done
  sell dead
  api POST work:fail "{\"lease_tokens\": [\"$(lease)\"], \"error\": \"no mailbox\", \"permanent\": true}"
  sell retrying
  api POST work:fail "{\"lease_tokens\": [\"$(lease)\"], \"error\": \"try later\", \"retry_after\": \"3600s\"}"
  sell leased
  lease=$(lease)
  deliver evt_behind license.renewed leased
  hold=$(begin '"license_id": "leased"')
  api POST operations:finish "{\"token\": \"$(begin '"order_id": "order_done", "line_id": "1"')\", \"outcome\": \"OUTCOME_SUCCEEDED\", \"result\": \"sent\"}"
  api PUT mappings/done '{"order_id": "second_order", "line_id": "1", "replace": true}'
  api POST operations:finish "{\"token\": \"$(begin '"license_id": "dead"')\", \"outcome\": \"OUTCOME_UNKNOWN\"}"
  "$binary" work cancel-all --queue audit --license erased --note "asked" --yes
  "$binary" licenses erase erased --note "asked" --yes
  vendor /changed/suspend '{"silent": true}'
  api POST licenses/changed:reconcile
  vendor "" '{"license_id": "imported", "silent": true}'
  printf 'license_id,order_id\nimported,old_order\n' | "$binary" mappings import - --done email
  vendor "" '{"license_id": "unmapped", "silent": true}'
  deliver evt_unmapped license.created unmapped
  deliver evt_done license.created "done"
  deliver evt_done license.created "done" " "
  "$binary" queues pause audit
  "$binary" tokens create shop --role worker
  sleep 3
  (($# > 1)) || "$binary" backup backup.db
} >/dev/null

# The kill comes in a burst, before the server has caught up on the revocation and the new license.
curl -sS -X PATCH http://127.0.0.1:18090/control/switches -d '{"rate_limited": true, "retry_after": "60s"}' >/dev/null
for sender in 1 2 3 4; do
  for n in $(seq 100); do
    deliver "evt_burst_${sender}_$n" license.renewed "burst_$((n % 5))" || break
    echo "evt_burst_${sender}_$n" >>acknowledged
  done &
done
sleep 0.5
deliver evt_revocation license.revoked revoked &
first=$!
deliver evt_last license.created last
wait $first
kill -9 $server
sleep 1

name=postgres
if (($# > 1)); then
  pg_dump --no-owner --inserts "$2" | grep -v '^\\' | gzip -9n >"$out/postgres.sql.gz"
else
  name=sqlite
  sqlite3 old.db 'PRAGMA wal_checkpoint(TRUNCATE)' >/dev/null
  gzip -9n <old.db >"$out/sqlite.db.gz"
  gzip -9n <backup.db >"$out/backup.db.gz"
fi
jq -Rs --arg lease "$lease" --arg hold "$hold" '{at: (now | todate), $lease, $hold, acknowledged: split("\n")[:-1]}' -c acknowledged >"$out/$name.json"
