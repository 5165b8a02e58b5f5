-- The tables of format 2. Each word in double braces is a field of db.Dialect.
--
-- Times are microseconds since 1970. No column is NULL: 0 or '' is none. All IDs come from
-- one sequence (state.last_id). The records in store/model say what each column means.
--
-- Events and work items have no foreign keys, which on PostgreSQL would cost
-- every delivery a query and a row lock. Nothing that they point to is ever deleted.
--
-- The checks of the busiest tables use OR, because for IN, SQLite builds a temporary table at each write.
--
-- The tables that say IF NOT EXISTS are the same in format 1, and are taken over as they are.

CREATE TABLE state (
  id          {{.Key}} CHECK (id = 1),
  last_id     BIGINT NOT NULL DEFAULT 0,
  alive_at    BIGINT NOT NULL DEFAULT 0,
  backup_at   BIGINT NOT NULL DEFAULT 0,
  restored_at BIGINT NOT NULL DEFAULT 0,
  restore_id  BIGINT NOT NULL DEFAULT 0,
  erased_by   BIGINT NOT NULL DEFAULT 0,
  restore_sign TEXT NOT NULL DEFAULT '',
  -- model.History
  storage        TEXT NOT NULL DEFAULT '',
  timeline       TEXT NOT NULL DEFAULT '',
  mark           BIGINT NOT NULL DEFAULT 0,
  mark_at_switch BIGINT NOT NULL DEFAULT 0,
  probe       {{.Bytes}} NOT NULL DEFAULT ''
);
INSERT INTO state (id) VALUES (1);

CREATE TABLE sources (
  name              {{.Label}} PRIMARY KEY,
  environment       TEXT NOT NULL,
  sweep_interval    BIGINT NOT NULL DEFAULT 0,
  turn              BIGINT NOT NULL DEFAULT 0,
  next_fetch_at     BIGINT NOT NULL,
  paused_until      BIGINT NOT NULL,
  last_fetch_at     BIGINT NOT NULL,
  last_error        TEXT NOT NULL,
  failures          BIGINT NOT NULL,
  failing_since     BIGINT NOT NULL,
  newly_failing     BIGINT NOT NULL DEFAULT 0,
  down_since        BIGINT NOT NULL,
  sweep_id          BIGINT NOT NULL,
  sweep_cause       TEXT NOT NULL,
  sweep_started_at  BIGINT NOT NULL,
  sweep_finished_at BIGINT NOT NULL,
  sweep_joining     BOOLEAN NOT NULL,
  sweep_joined      BIGINT NOT NULL DEFAULT 0,
  sweep_total       BIGINT NOT NULL,
  sweep_done        BIGINT NOT NULL,
  sweep_not_found   BIGINT NOT NULL,
  sweep_failed      BIGINT NOT NULL DEFAULT 0
) {{.KeyOnly}};

CREATE TABLE walks (
  source    {{.Label}} NOT NULL REFERENCES sources,
  kind      {{.Label}} NOT NULL CHECK (kind IN ('sweep', 'replan', 'retry')),
  after_id  BIGINT NOT NULL,
  before_id BIGINT NOT NULL,
  PRIMARY KEY (source, kind)
) {{.KeyOnly}};

CREATE TABLE IF NOT EXISTS queues (
  name             {{.Label}} PRIMARY KEY,
  paused           BOOLEAN NOT NULL,
  wait_for_mapping BOOLEAN NOT NULL,
  wait_for_state   BOOLEAN NOT NULL
) {{.KeyOnly}};

CREATE TABLE licenses (
  -- model.LicenseName
  id         {{.Key}},
  source     {{.Label}} NOT NULL,
  license_id {{.Label}} NOT NULL,
  created_at BIGINT NOT NULL,
  -- model.Prompts
  outdated_by BIGINT NOT NULL,
  prompted_at BIGINT NOT NULL,
  denied_by   BIGINT NOT NULL,
  denied_at   BIGINT NOT NULL,
  -- model.Schedule
  class       {{.Label}} NOT NULL CHECK (class = 'manual' OR class = 'denial' OR class = 'new' OR class = 'expiry'
    OR class = 'event' OR class = 'second' OR class = 'sweep'),
  due_at      BIGINT NOT NULL,
  fetch_token BIGINT NOT NULL DEFAULT 0,
  again       TEXT NOT NULL DEFAULT '',
  sweep_id    BIGINT NOT NULL DEFAULT 0,
  imported    BOOLEAN NOT NULL,
  fetch_id    BIGINT NOT NULL,
  fetched_at  BIGINT NOT NULL,
  tried_id    BIGINT NOT NULL,
  failures    BIGINT NOT NULL,
  last_error  TEXT NOT NULL,
  overtaken   BOOLEAN NOT NULL DEFAULT FALSE,
  busy_until  BIGINT NOT NULL DEFAULT 0,
  -- model.Conditions
  stale            BOOLEAN NOT NULL,
  unmapped         BOOLEAN NOT NULL,
  mapped           BOOLEAN NOT NULL,
  mapping_removed  BOOLEAN NOT NULL DEFAULT FALSE,
  failing_since    BIGINT NOT NULL,
  missing          BOOLEAN NOT NULL DEFAULT FALSE,
  work_waits_since BIGINT NOT NULL DEFAULT 0,
  erasure_due      BOOLEAN NOT NULL,
  -- model.View
  version           BIGINT NOT NULL DEFAULT 0,
  granted           BOOLEAN NOT NULL DEFAULT FALSE,
  imported_version  BIGINT NOT NULL DEFAULT 0,
  change_at         BIGINT NOT NULL DEFAULT 0,
  confirming_expiry BOOLEAN NOT NULL DEFAULT FALSE,
  ask_before_expiry BOOLEAN NOT NULL DEFAULT FALSE,
  retired_at        BIGINT NOT NULL DEFAULT 0,
  erased            BOOLEAN NOT NULL DEFAULT FALSE,
  email_key         {{.Label}} NOT NULL DEFAULT '',
  -- model.VendorState
  status           TEXT NOT NULL DEFAULT '',
  starts_at        BIGINT NOT NULL DEFAULT 0,
  expires_at       BIGINT NOT NULL DEFAULT 0,
  product_id       TEXT NOT NULL DEFAULT '',
  plan             TEXT NOT NULL DEFAULT '',
  has_max_devices  BOOLEAN NOT NULL DEFAULT FALSE,
  max_devices      BIGINT NOT NULL DEFAULT 0,
  features         TEXT NOT NULL DEFAULT '',
  entitlements     TEXT NOT NULL DEFAULT '',
  entitlement_list BIGINT NOT NULL DEFAULT 0,
  customer_id      {{.Label}} NOT NULL DEFAULT '',
  customer_name    TEXT NOT NULL DEFAULT '',
  customer_email   TEXT NOT NULL DEFAULT ''
);

CREATE TABLE license_changes (
  license    BIGINT NOT NULL REFERENCES licenses,
  id         BIGINT NOT NULL,
  changed_at BIGINT NOT NULL,
  version    BIGINT NOT NULL,
  status     TEXT NOT NULL,
  granted    BOOLEAN NOT NULL,
  expires_at BIGINT NOT NULL,
  cause      TEXT NOT NULL,
  PRIMARY KEY (license, id)
) {{.KeyOnly}};

CREATE TABLE mappings (
  id          {{.Key}},
  source      {{.Label}} NOT NULL REFERENCES sources,
  license_id  {{.Label}} NOT NULL,
  order_id    {{.Label}} NOT NULL,
  line_id     {{.Label}} NOT NULL,
  customer_id {{.Label}} NOT NULL,
  note        TEXT NOT NULL,
  created_at  BIGINT NOT NULL,
  updated_at  BIGINT NOT NULL
);

CREATE TABLE events (
  id            {{.Key}},
  source        {{.Label}} NOT NULL,
  event_id      {{.Label}} NOT NULL,
  type          {{.Label}} NOT NULL,
  license_id    TEXT NOT NULL,
  license       BIGINT NOT NULL,
  endpoint      TEXT NOT NULL,
  received_at   BIGINT NOT NULL,
  receipt_count BIGINT NOT NULL,
  size          BIGINT NOT NULL,
  hash          {{.Bytes}} NOT NULL
);

-- Under the ID of an event or of a quarantine entry. In their rows, a body would be rewritten at each update.
CREATE TABLE IF NOT EXISTS bodies (
  id   {{.Key}},
  body {{.Bytes}} NOT NULL
);

-- Deliveries of an event after its first.
CREATE TABLE receipts (
  event       BIGINT NOT NULL REFERENCES events,
  id          BIGINT NOT NULL,
  received_at BIGINT NOT NULL,
  endpoint    TEXT NOT NULL,
  PRIMARY KEY (event, id)
) {{.KeyOnly}};

CREATE TABLE quarantine (
  id            {{.Key}},
  source        {{.Label}} NOT NULL REFERENCES sources,
  hash          {{.Bytes}} NOT NULL,
  size          BIGINT NOT NULL,
  state         {{.Label}} NOT NULL CHECK (state IN ('open', 'released', 'dismissed', 'accepted')),
  reason        {{.Label}} NOT NULL
    CHECK (reason IN ('conflict', 'no_license_id', 'stale_timestamp', 'header_mismatch', 'environment_mismatch', 'malformed')),
  past_reasons  TEXT NOT NULL,
  detail        TEXT NOT NULL,
  event_id      {{.Label}} NOT NULL,
  type          TEXT NOT NULL,
  license_id    {{.Label}} NOT NULL,
  endpoint      TEXT NOT NULL,
  clock_offset  BIGINT NOT NULL,
  conflict_with BIGINT NOT NULL,
  receipt_count BIGINT NOT NULL,
  received_at   BIGINT NOT NULL,
  last_at       BIGINT NOT NULL,
  closed_at     BIGINT NOT NULL,
  note          TEXT NOT NULL
);

CREATE TABLE work_items (
  -- model.ItemOrigin
  id         {{.Key}},
  queue      {{.Label}} NOT NULL,
  source     {{.Label}} NOT NULL,
  license    BIGINT NOT NULL,
  event      BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  -- model.ItemProgress
  state       {{.Label}} NOT NULL CHECK (state = 'waiting' OR state = 'ready' OR state = 'leased' OR state = 'retrying'
    OR state = 'blocked' OR state = 'done' OR state = 'dead' OR state = 'cancelled'),
  attempts    BIGINT NOT NULL DEFAULT 0,
  due_at      BIGINT NOT NULL DEFAULT 0,
  secret      BIGINT NOT NULL DEFAULT 0,
  worker      TEXT NOT NULL DEFAULT '',
  leased_at   BIGINT NOT NULL DEFAULT 0,
  finished_at BIGINT NOT NULL DEFAULT 0,
  last_error  TEXT NOT NULL DEFAULT '',
  note        TEXT NOT NULL DEFAULT '',
  operation   BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE attempts (
  item       BIGINT NOT NULL REFERENCES work_items ON DELETE CASCADE,
  id         BIGINT NOT NULL,
  worker     TEXT NOT NULL,
  started_at BIGINT NOT NULL,
  ended_at   BIGINT NOT NULL,
  outcome    TEXT NOT NULL,
  error      TEXT NOT NULL,
  PRIMARY KEY (item, id)
) {{.KeyOnly}};

-- model.LaneMemory
CREATE TABLE lanes (
  license  BIGINT NOT NULL,
  queue    {{.Label}} NOT NULL,
  given    BIGINT NOT NULL,
  given_by BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (license, queue)
) {{.KeyOnly}};

CREATE TABLE operations (
  id          {{.Key}},
  source      {{.Label}} NOT NULL REFERENCES sources,
  effect      {{.Label}} NOT NULL,
  reference   {{.Label}} NOT NULL,
  subject     {{.Label}} NOT NULL,
  license_id  {{.Label}} NOT NULL,
  order_id    {{.Label}} NOT NULL,
  line_id     {{.Label}} NOT NULL,
  customer_id TEXT NOT NULL,
  state       {{.Label}} NOT NULL CHECK (state IN ('held', 'succeeded', 'not_performed', 'uncertain', 'reopened')),
  idempotent  BOOLEAN NOT NULL,
  secret      BIGINT NOT NULL,
  request     TEXT NOT NULL,
  held_until  BIGINT NOT NULL CHECK ((held_until > 0) = (state = 'held')),
  result      TEXT NOT NULL,
  created_at  BIGINT NOT NULL,
  updated_at  BIGINT NOT NULL
);

-- Operations of an order line that a license was mapped to before, and has kept.
CREATE TABLE operation_links (
  license_id {{.Label}} NOT NULL,
  source     {{.Label}} NOT NULL,
  operation  BIGINT NOT NULL REFERENCES operations,
  PRIMARY KEY (license_id, source, operation)
) {{.KeyOnly}};

CREATE TABLE operation_steps (
  operation   BIGINT NOT NULL REFERENCES operations,
  id          BIGINT NOT NULL,
  happened_at BIGINT NOT NULL,
  what        TEXT NOT NULL,
  actor       TEXT NOT NULL,
  note        TEXT NOT NULL,
  secret      BIGINT NOT NULL,
  PRIMARY KEY (operation, id)
) {{.KeyOnly}};

CREATE TABLE tokens (
  id         {{.Key}},
  hash       {{.Bytes}} NOT NULL,
  name       TEXT NOT NULL,
  role       TEXT NOT NULL,
  source     TEXT NOT NULL,
  queues     TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  revoked_at BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS sign_ins (
  hash       {{.Bytes}} PRIMARY KEY,
  token_hash {{.Bytes}} NOT NULL,
  expires_at BIGINT NOT NULL
) {{.KeyOnly}};

CREATE TABLE identities (
  hash        {{.Bytes}} PRIMARY KEY,
  name        TEXT NOT NULL,
  memberships TEXT NOT NULL
);

CREATE TABLE audit (
  id          {{.Key}},
  happened_at BIGINT NOT NULL,
  actor       {{.Label}} NOT NULL,
  token_id    BIGINT NOT NULL,
  action      {{.Label}} NOT NULL,
  source      {{.Label}} NOT NULL,
  target      {{.Label}} NOT NULL,
  detail      TEXT NOT NULL,
  note        TEXT NOT NULL,
  target_name {{.Label}} NOT NULL DEFAULT '',
  request_key {{.Label}} NOT NULL DEFAULT ''
);

CREATE TABLE IF NOT EXISTS counts (
  kind   {{.Label}} NOT NULL,
  source {{.Label}} NOT NULL,
  name   {{.Label}} NOT NULL,
  state  {{.Label}} NOT NULL,
  n      BIGINT NOT NULL,
  PRIMARY KEY (kind, source, name, state)
) {{.KeyOnly}};

CREATE TABLE IF NOT EXISTS series (
  step   BIGINT NOT NULL,
  at     BIGINT NOT NULL,
  source {{.Label}} NOT NULL,
  metric {{.Label}} NOT NULL,
  n      BIGINT NOT NULL,
  total  BIGINT NOT NULL,
  peak   BIGINT NOT NULL,
  PRIMARY KEY (step, at, source, metric)
) {{.KeyOnly}};

CREATE TABLE IF NOT EXISTS tallies (
  kind      {{.Label}} NOT NULL,
  subject   {{.Label}} NOT NULL,
  detail    {{.Label}} NOT NULL,
  n         BIGINT NOT NULL,
  last_at   BIGINT NOT NULL,
  last_n    BIGINT NOT NULL,
  last_text TEXT NOT NULL,
  PRIMARY KEY (kind, subject, detail)
) {{.KeyOnly}};

CREATE TABLE IF NOT EXISTS jobs (
  name       {{.Label}} PRIMARY KEY,
  held_until BIGINT NOT NULL,
  ran_at     BIGINT NOT NULL,
  token      BIGINT NOT NULL,
  last_error TEXT NOT NULL
) {{.KeyOnly}};

CREATE TABLE IF NOT EXISTS notices (
  name       {{.Label}} PRIMARY KEY,
  title      TEXT NOT NULL,
  gone_since BIGINT NOT NULL
) {{.KeyOnly}};
ALTER TABLE notices ADD COLUMN n BIGINT NOT NULL DEFAULT 0;
ALTER TABLE notices ADD COLUMN told_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE notices ADD COLUMN repeats BIGINT NOT NULL DEFAULT 0;
