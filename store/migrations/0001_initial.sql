-- Written once for every database: a dialect fills in the column types, and
-- ROWID, which is the row's id as an index's last column.
-- Times are microseconds since 1970, and 0 is none. Every id comes from one
-- sequence that follows the clock, so an id is also a time.

CREATE TABLE state (
  id          INTEGER PRIMARY KEY,
  last_id     INTEGER NOT NULL DEFAULT 0,
  settled     INTEGER NOT NULL DEFAULT 0,
  indexed     INTEGER NOT NULL DEFAULT 0,
  key_clock   INTEGER NOT NULL DEFAULT 0,
  alive_at    INTEGER NOT NULL DEFAULT 0,
  backup_at   INTEGER NOT NULL DEFAULT 0,
  restored_at INTEGER NOT NULL DEFAULT 0,
  probe       BLOB
);
INSERT INTO state (id) VALUES (1);

CREATE TABLE sources (
  name            TEXT PRIMARY KEY,
  environment     TEXT NOT NULL,
  next_fetch_at   INTEGER NOT NULL,
  paused_until    INTEGER NOT NULL,
  last_fetch_at   INTEGER NOT NULL,
  last_error      TEXT NOT NULL,
  failures        INTEGER NOT NULL,
  failing_since   INTEGER NOT NULL,
  down_since      INTEGER NOT NULL,
  sweep_cause     TEXT NOT NULL,
  sweep_started   INTEGER NOT NULL,
  sweep_finished  INTEGER NOT NULL,
  sweep_total     INTEGER NOT NULL,
  sweep_done      INTEGER NOT NULL,
  sweep_not_found INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE queues (
  name             TEXT PRIMARY KEY,
  paused           BOOLEAN NOT NULL,
  wait_for_mapping BOOLEAN NOT NULL,
  wait_for_state   BOOLEAN NOT NULL
) WITHOUT ROWID;

CREATE TABLE events (
  id            INTEGER PRIMARY KEY,
  source        TEXT NOT NULL,
  event_id      TEXT NOT NULL,
  type          TEXT NOT NULL,
  license_id    TEXT NOT NULL,
  denying       BOOLEAN NOT NULL,
  endpoint      TEXT NOT NULL,
  received_at   INTEGER NOT NULL,
  receipt_count INTEGER NOT NULL,
  size          INTEGER NOT NULL,
  hash          BLOB NOT NULL
);

-- The next three tables index the events. They are written later and in bulk, off the path to the answer.

-- Each event under a hash of its event ID, and under one of its license ID.
CREATE TABLE event_keys (
  hash  INTEGER NOT NULL,
  event INTEGER NOT NULL,
  PRIMARY KEY (hash, event)
) WITHOUT ROWID;

-- The last event up to which event_keys is complete, for each range of hashes.
CREATE TABLE key_buckets (
  bucket  INTEGER PRIMARY KEY,
  indexed INTEGER NOT NULL
);

CREATE TABLE event_types (
  source TEXT NOT NULL,
  type   TEXT NOT NULL,
  id     INTEGER NOT NULL,
  PRIMARY KEY (source, type, id)
) WITHOUT ROWID;

-- Under the id of an event or of a quarantine entry.
CREATE TABLE bodies (
  id   INTEGER PRIMARY KEY,
  body BLOB NOT NULL
);

-- Deliveries of an event after its first.
CREATE TABLE receipts (
  event    INTEGER NOT NULL,
  id       INTEGER NOT NULL,
  endpoint TEXT NOT NULL,
  PRIMARY KEY (event, id)
) WITHOUT ROWID;

CREATE TABLE quarantine (
  id            INTEGER PRIMARY KEY,
  source        TEXT NOT NULL,
  hash          BLOB NOT NULL,
  size          INTEGER NOT NULL,
  state         TEXT NOT NULL,
  reason        TEXT NOT NULL,
  past_reasons  TEXT NOT NULL,
  detail        TEXT NOT NULL,
  event_id      TEXT NOT NULL,
  type          TEXT NOT NULL,
  license_id    TEXT NOT NULL,
  endpoint      TEXT NOT NULL,
  clock_offset  INTEGER NOT NULL,
  conflict_with INTEGER NOT NULL,
  receipt_count INTEGER NOT NULL,
  received_at   INTEGER NOT NULL,
  last_at       INTEGER NOT NULL,
  closed_at     INTEGER NOT NULL,
  note          TEXT NOT NULL
);
CREATE UNIQUE INDEX quarantine_by_hash ON quarantine (source, hash);
CREATE INDEX quarantine_by_state ON quarantine (state, source, reason, ROWID);
CREATE INDEX quarantine_by_event_id ON quarantine (event_id, ROWID);
CREATE INDEX quarantine_by_license ON quarantine (license_id, ROWID);
CREATE INDEX quarantine_by_conflict ON quarantine (conflict_with) WHERE conflict_with > 0;

CREATE TABLE work_items (
  id          INTEGER PRIMARY KEY,
  queue       TEXT NOT NULL,
  source      TEXT NOT NULL,
  license_id  TEXT NOT NULL,
  event       INTEGER NOT NULL,
  state       TEXT NOT NULL,
  carries     INTEGER NOT NULL,
  late        BOOLEAN NOT NULL,
  attempts    INTEGER NOT NULL DEFAULT 0,
  due_at      INTEGER NOT NULL DEFAULT 0,
  token       INTEGER NOT NULL DEFAULT 0,
  worker      TEXT NOT NULL DEFAULT '',
  leased_at   INTEGER NOT NULL DEFAULT 0,
  finished_at INTEGER NOT NULL DEFAULT 0,
  last_error  TEXT NOT NULL DEFAULT '',
  operation   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX work_by_state ON work_items (queue, source, state, ROWID);
CREATE INDEX work_by_event ON work_items (event) WHERE event > 0;
CREATE INDEX work_late ON work_items (source, license_id, ROWID) WHERE late = TRUE;
CREATE INDEX work_dead ON work_items (source, state, license_id, ROWID) WHERE state = 'dead';
CREATE INDEX work_by_lane ON work_items (queue, source, state, license_id, ROWID) WHERE state = 'leased' OR state = 'behind';
CREATE INDEX work_by_due_at ON work_items (due_at) WHERE due_at > 0;
CREATE INDEX work_by_operation ON work_items (operation) WHERE operation > 0;

-- Attempts that did not complete. The running or completing one is on its item.
CREATE TABLE attempts (
  item       INTEGER NOT NULL,
  id         INTEGER NOT NULL,
  worker     TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  ended_at   INTEGER NOT NULL,
  outcome    TEXT NOT NULL,
  error      TEXT NOT NULL,
  PRIMARY KEY (item, id)
) WITHOUT ROWID;

CREATE TABLE licenses (
  id             INTEGER PRIMARY KEY,
  source         TEXT NOT NULL,
  license_id     TEXT NOT NULL,
  last_event     INTEGER NOT NULL,
  event_at       INTEGER NOT NULL,
  doubt_until    INTEGER NOT NULL,
  oldest_open    INTEGER NOT NULL,
  stale          BOOLEAN NOT NULL,
  mapping        INTEGER NOT NULL,
  unmapped       BOOLEAN NOT NULL,
  baseline       BOOLEAN NOT NULL,
  wanted         BOOLEAN NOT NULL,
  priority       INTEGER NOT NULL,
  due_at         INTEGER NOT NULL,
  swept_at       INTEGER NOT NULL,
  fetch_token    INTEGER NOT NULL DEFAULT 0,
  fetch_until    INTEGER NOT NULL DEFAULT 0,
  tried_at       INTEGER NOT NULL DEFAULT 0,
  fetched_at     INTEGER NOT NULL DEFAULT 0,
  failures       INTEGER NOT NULL DEFAULT 0,
  failing_since  INTEGER NOT NULL DEFAULT 0,
  last_error     TEXT NOT NULL DEFAULT '',
  version        INTEGER NOT NULL DEFAULT 0,
  change_at      INTEGER NOT NULL DEFAULT 0,
  erased         BOOLEAN NOT NULL DEFAULT FALSE,
  status         TEXT NOT NULL DEFAULT '',
  starts_at      INTEGER NOT NULL DEFAULT 0,
  expires_at     INTEGER NOT NULL DEFAULT 0,
  product_id     TEXT NOT NULL DEFAULT '',
  plan           TEXT NOT NULL DEFAULT '',
  has_max        BOOLEAN NOT NULL DEFAULT FALSE,
  max_devices    INTEGER NOT NULL DEFAULT 0,
  features       TEXT NOT NULL DEFAULT '',
  customer_id    TEXT NOT NULL DEFAULT '',
  customer_name  TEXT NOT NULL DEFAULT '',
  customer_email TEXT NOT NULL DEFAULT '',
  email_key      TEXT NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX licenses_by_license_id ON licenses (license_id, source);
CREATE INDEX licenses_by_source ON licenses (source, ROWID);
CREATE INDEX licenses_by_due_at ON licenses (source, priority, due_at);
CREATE INDEX licenses_stale ON licenses (source, stale, ROWID) WHERE stale = TRUE;
CREATE INDEX licenses_unmapped ON licenses (source, unmapped, ROWID) WHERE unmapped = TRUE;
CREATE INDEX licenses_failing ON licenses (source, (failing_since > 0), ROWID) WHERE failing_since > 0;
CREATE INDEX licenses_by_change_at ON licenses (change_at) WHERE change_at > 0;
CREATE INDEX licenses_by_customer ON licenses (customer_id, ROWID) WHERE customer_id <> '';
CREATE INDEX licenses_by_email ON licenses (email_key, ROWID) WHERE email_key <> '';

CREATE TABLE license_changes (
  license    INTEGER NOT NULL,
  id         INTEGER NOT NULL,
  version    INTEGER NOT NULL,
  status     TEXT NOT NULL,
  granted    BOOLEAN NOT NULL,
  expires_at INTEGER NOT NULL,
  cause      TEXT NOT NULL,
  PRIMARY KEY (license, id)
) WITHOUT ROWID;

-- The version of a license that a queue was given, or that one of its items carries.
CREATE TABLE queue_versions (
  license INTEGER NOT NULL,
  queue   TEXT NOT NULL,
  version INTEGER NOT NULL,
  PRIMARY KEY (license, queue)
) WITHOUT ROWID;

CREATE TABLE mappings (
  id          INTEGER PRIMARY KEY,
  source      TEXT NOT NULL,
  license_id  TEXT NOT NULL,
  order_id    TEXT NOT NULL,
  line_id     TEXT NOT NULL,
  customer_id TEXT NOT NULL,
  note        TEXT NOT NULL,
  updated_at  INTEGER NOT NULL
);
CREATE UNIQUE INDEX mappings_by_license_id ON mappings (license_id, source);
CREATE INDEX mappings_by_source ON mappings (source, ROWID);
CREATE INDEX mappings_by_order ON mappings (source, order_id, ROWID);
CREATE INDEX mappings_by_customer ON mappings (source, customer_id, ROWID);

CREATE TABLE operations (
  id          INTEGER PRIMARY KEY,
  source      TEXT NOT NULL,
  effect      TEXT NOT NULL,
  reference   TEXT NOT NULL,
  license_id  TEXT NOT NULL,
  order_id    TEXT NOT NULL,
  line_id     TEXT NOT NULL,
  customer_id TEXT NOT NULL,
  state       TEXT NOT NULL,
  idempotent  BOOLEAN NOT NULL,
  token       INTEGER NOT NULL,
  request_id  TEXT NOT NULL,
  held_until  INTEGER NOT NULL,
  result      TEXT NOT NULL,
  updated_at  INTEGER NOT NULL
);
CREATE INDEX operations_by_license ON operations (source, license_id, effect, reference);
CREATE INDEX operations_by_order ON operations (source, order_id, line_id, effect, reference);
CREATE INDEX operations_by_state ON operations (source, state, ROWID);
CREATE INDEX operations_by_effect ON operations (source, effect, state, ROWID);
CREATE INDEX operations_by_held_until ON operations (held_until) WHERE held_until > 0;

-- Operations of an order line that a license was mapped to before.
CREATE TABLE operation_links (
  source     TEXT NOT NULL,
  license_id TEXT NOT NULL,
  operation  INTEGER NOT NULL,
  PRIMARY KEY (source, license_id, operation)
) WITHOUT ROWID;

CREATE TABLE operation_steps (
  operation INTEGER NOT NULL,
  id        INTEGER NOT NULL,
  what      TEXT NOT NULL,
  actor     TEXT NOT NULL,
  note      TEXT NOT NULL,
  token     INTEGER NOT NULL,
  PRIMARY KEY (operation, id)
) WITHOUT ROWID;

CREATE TABLE tokens (
  id         INTEGER PRIMARY KEY,
  hash       BLOB NOT NULL,
  name       TEXT NOT NULL,
  role       TEXT NOT NULL,
  source     TEXT NOT NULL,
  queues     TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  revoked_at INTEGER NOT NULL
);
CREATE UNIQUE INDEX tokens_by_hash ON tokens (hash);

CREATE TABLE sign_ins (
  hash       BLOB PRIMARY KEY,
  token_hash BLOB NOT NULL,
  expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE audit (
  id       INTEGER PRIMARY KEY,
  actor    TEXT NOT NULL,
  token_id INTEGER NOT NULL,
  action   TEXT NOT NULL,
  source   TEXT NOT NULL,
  target   TEXT NOT NULL,
  detail   TEXT NOT NULL,
  note     TEXT NOT NULL
);
CREATE INDEX audit_by_target ON audit (target, ROWID);
CREATE INDEX audit_by_action ON audit (action, ROWID);
CREATE INDEX audit_by_actor ON audit (actor, ROWID);
CREATE INDEX audit_by_source ON audit (source, ROWID);

-- Exact totals, of everything that is settled.
CREATE TABLE counts (
  kind   TEXT NOT NULL,
  source TEXT NOT NULL,
  name   TEXT NOT NULL,
  state  TEXT NOT NULL,
  n      INTEGER NOT NULL,
  PRIMARY KEY (kind, source, name, state)
) WITHOUT ROWID;

-- Statistics, written about once a second.
CREATE TABLE series (
  step   INTEGER NOT NULL,
  at     INTEGER NOT NULL,
  source TEXT NOT NULL,
  metric TEXT NOT NULL,
  n      INTEGER NOT NULL,
  total  INTEGER NOT NULL,
  peak   INTEGER NOT NULL,
  PRIMARY KEY (step, at, source, metric)
) WITHOUT ROWID;

CREATE TABLE tallies (
  kind      TEXT NOT NULL,
  subject   TEXT NOT NULL,
  detail    TEXT NOT NULL,
  n         INTEGER NOT NULL,
  last_at   INTEGER NOT NULL,
  last_n    INTEGER NOT NULL,
  last_text TEXT NOT NULL,
  PRIMARY KEY (kind, subject, detail)
) WITHOUT ROWID;

CREATE TABLE jobs (
  name       TEXT PRIMARY KEY,
  held_until INTEGER NOT NULL,
  ran_at     INTEGER NOT NULL,
  token      INTEGER NOT NULL,
  last_error TEXT NOT NULL
) WITHOUT ROWID;

-- Trouble that was announced, and whose end will be.
CREATE TABLE notices (
  name       TEXT PRIMARY KEY,
  title      TEXT NOT NULL,
  gone_since INTEGER NOT NULL
) WITHOUT ROWID;
