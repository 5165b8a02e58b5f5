-- Each statement copies the rows whose key is above $1 and up to $2. Its first line names the
-- new table, the old one and that key. In format 1, a record's ID was also its time.

-- copy: licenses old_licenses id
INSERT INTO licenses (id, source, license_id, created_at, outdated_by, prompted_at, denied_by, denied_at,
  class, due_at, imported, fetch_id, fetched_at, tried_id, failures, last_error,
  stale, unmapped, mapped, failing_since, erasure_due,
  version, granted, imported_version, change_at, ask_before_expiry, erased, email_key,
  status, starts_at, expires_at, product_id, plan, has_max_devices, max_devices, features, customer_id, customer_name, customer_email)
SELECT id, source, license_id, id,
  CASE WHEN stale AND version > 0 AND last_event <= fetched_at THEN fetched_at + 1 ELSE last_event END,
  event_at,
  CASE WHEN doubt_until > 0 THEN last_event ELSE 0 END,
  CASE WHEN doubt_until > 0 THEN event_at ELSE 0 END,
  CASE
    WHEN priority = 0 THEN 'manual'
    WHEN priority < 3 AND stale AND doubt_until > 0 THEN 'denial'
    WHEN priority = 1 OR priority = 2 AND stale AND last_event > 0 THEN 'event'
    WHEN priority = 2 THEN 'second'
    ELSE 'sweep'
  END,
  -- At priority 4 it was the last fetch's time. A shorter sweep_interval than a day is applied by the replanning.
  CASE WHEN priority = 4 AND due_at > 0 THEN due_at + 86400000000 ELSE due_at END,
  baseline AND version = 0,
  CASE WHEN stale THEN fetched_at ELSE tried_at END,
  fetched_at, tried_at, failures, last_error,
  stale, mapping = 0 AND (last_event > 0 OR version > 0), mapping <> 0, failing_since, erased,
  version,
  -- change_at was the next start or expiry that the version did not yet show.
  status = 'active' AND change_at = expires_at,
  CASE WHEN baseline THEN version ELSE 0 END,
  CASE status WHEN 'active' THEN change_at ELSE 0 END,
  status = 'active' AND change_at > 0 AND expires_at > 0,
  erased, email_key,
  status, starts_at, expires_at, product_id, plan, has_max, max_devices, features, customer_id, customer_name, customer_email
FROM old_licenses WHERE id > $1 AND id <= $2;

-- copy: license_changes old_license_changes license
INSERT INTO license_changes (license, id, changed_at, version, status, granted, expires_at, cause)
SELECT license, id, id, version, status, granted, expires_at, cause
FROM old_license_changes WHERE license > $1 AND license <= $2;

-- copy: mappings old_mappings id
INSERT INTO mappings (id, source, license_id, order_id, line_id, customer_id, note, created_at, updated_at)
SELECT id, source, license_id, order_id, line_id, customer_id, note, id, updated_at
FROM old_mappings WHERE id > $1 AND id <= $2;

-- copy: events old_events id
INSERT INTO events (id, source, event_id, type, license_id, license, endpoint, received_at, receipt_count, size, hash)
SELECT e.id, e.source, e.event_id, e.type, e.license_id, COALESCE(l.id, 0), e.endpoint, e.received_at, e.receipt_count, e.size, e.hash
FROM old_events AS e LEFT JOIN old_licenses AS l ON l.license_id = e.license_id AND l.source = e.source
WHERE e.id > $1 AND e.id <= $2;

-- copy: receipts old_receipts event
INSERT INTO receipts (event, id, received_at, endpoint)
SELECT event, id, id, endpoint FROM old_receipts WHERE event > $1 AND event <= $2;

-- copy: quarantine old_quarantine id
INSERT INTO quarantine (id, source, hash, size, state, reason, past_reasons, detail, event_id, type, license_id,
  endpoint, clock_offset, conflict_with, receipt_count, received_at, last_at, closed_at, note)
SELECT id, source, hash, size, state, reason, past_reasons, detail, event_id, type, license_id,
  endpoint, clock_offset, conflict_with, receipt_count, received_at, last_at, closed_at, note
FROM old_quarantine WHERE id > $1 AND id <= $2;

-- copy: work_items old_work_items id
INSERT INTO work_items (id, queue, source, license, event, created_at,
  state, attempts, due_at, secret, worker, leased_at, finished_at, last_error, operation)
SELECT w.id, w.queue, w.source, COALESCE(l.id, 0), w.event, w.id,
  -- The replanning makes the head of each lane ready again.
  CASE WHEN w.state IN ('ready', 'behind') AND w.license_id <> '' THEN 'waiting' ELSE w.state END,
  w.attempts, w.due_at, w.token, w.worker, w.leased_at, w.finished_at, w.last_error, w.operation
FROM old_work_items AS w LEFT JOIN old_licenses AS l ON l.license_id = w.license_id AND l.source = w.source
WHERE w.id > $1 AND w.id <= $2;

-- copy: attempts old_attempts item
INSERT INTO attempts (item, id, worker, started_at, ended_at, outcome, error)
SELECT item, id, worker, started_at, ended_at, outcome, error FROM old_attempts WHERE item > $1 AND item <= $2;

-- copy: lanes old_queue_versions license
INSERT INTO lanes (license, queue, given)
SELECT license, queue, version FROM old_queue_versions WHERE license > $1 AND license <= $2;

-- copy: operations old_operations id
INSERT INTO operations (id, source, effect, reference, subject, license_id, order_id, line_id, customer_id,
  state, idempotent, secret, request, held_until, result, created_at, updated_at)
SELECT id, source, effect, reference,
  -- The text between the order and the line is a line break, as in model.Effect's subject.
  CASE license_id WHEN '' THEN order_id || '
' || line_id ELSE license_id END,
  license_id, order_id, line_id, customer_id, state, idempotent, token, request_id, held_until, result, id, updated_at
FROM old_operations WHERE id > $1 AND id <= $2;

-- copy: operation_steps old_operation_steps operation
INSERT INTO operation_steps (operation, id, happened_at, what, actor, note, secret)
SELECT operation, id, id, what, actor, note, token FROM old_operation_steps WHERE operation > $1 AND operation <= $2;

-- copy: tokens old_tokens id
INSERT INTO tokens (id, hash, name, role, source, queues, created_at, expires_at, revoked_at)
SELECT id, hash, name, role, source, queues, id, expires_at, revoked_at FROM old_tokens WHERE id > $1 AND id <= $2;

-- copy: audit old_audit id
INSERT INTO audit (id, happened_at, actor, token_id, action, source, target, detail, note)
SELECT id, id, actor, token_id, action, source, target, detail, note FROM old_audit WHERE id > $1 AND id <= $2;
