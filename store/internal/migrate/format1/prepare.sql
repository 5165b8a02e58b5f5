-- Format 1 left some of an event's work for later. This does that work, on its tables.

-- A license that only such events name has no row yet.
INSERT INTO old_licenses (id, source, license_id, last_event, event_at, doubt_until, oldest_open,
  stale, mapping, unmapped, baseline, wanted, priority, due_at, swept_at)
SELECT min(id), source, license_id, 0, 0, 0, 0, TRUE, 0, TRUE, FALSE, TRUE, 1, min(received_at), 0
FROM old_events AS e
WHERE id > (SELECT settled FROM old_state) AND license_id <> ''
  AND NOT EXISTS (SELECT 1 FROM old_licenses AS l WHERE l.license_id = e.license_id AND l.source = e.source)
GROUP BY source, license_id;

-- Nor was a license told of events that came while its fetch was already due.
UPDATE old_licenses SET
  last_event = news.last_event, event_at = news.event_at, stale = TRUE, baseline = FALSE,
  doubt_until = doubt_until + news.denials,
  due_at = CASE WHEN priority > 1 OR due_at > news.event_at THEN news.event_at ELSE due_at END,
  priority = CASE WHEN priority > 1 THEN 1 ELSE priority END
FROM (
  SELECT l.id, max(e.id) AS last_event, max(e.received_at) AS event_at, sum(CASE WHEN e.denying THEN 1 ELSE 0 END) AS denials
  FROM old_events AS e CROSS JOIN old_licenses AS l
  WHERE l.license_id = e.license_id AND l.source = e.source
    AND e.id > l.last_event AND (l.stale OR e.id > (SELECT settled FROM old_state))
  GROUP BY l.id
) AS news
WHERE old_licenses.id = news.id;

-- It took a version as given once a waiting item was to carry it. Format 2 does so at the lease.
UPDATE old_queue_versions SET version = CASE WHEN lane.done > 0 THEN version - 1 ELSE 0 END
FROM (
  SELECT l.id AS license, w.queue, sum(CASE w.state WHEN 'done' THEN 1 ELSE 0 END) AS done
  FROM old_work_items AS w CROSS JOIN old_licenses AS l
  WHERE l.license_id = w.license_id AND l.source = w.source AND (w.carries <> 0 OR w.state = 'done')
  GROUP BY l.id, w.queue HAVING max(w.carries) <> 0
) AS lane
WHERE old_queue_versions.license = lane.license AND old_queue_versions.queue = lane.queue;

UPDATE state SET
  last_id = (SELECT max(id) FROM (
    SELECT last_id AS id FROM old_state UNION ALL SELECT max(id) FROM old_events UNION ALL SELECT max(id) FROM old_work_items
  ) AS ids),
  alive_at = (SELECT alive_at FROM old_state),
  backup_at = (SELECT backup_at FROM old_state),
  restored_at = (SELECT restored_at FROM old_state),
  restore_id = (SELECT restored_at FROM old_state);

-- A sweep that was under way starts over. With no sweep_interval, the first start replans every license and its lanes.
INSERT INTO sources (name, environment, next_fetch_at, paused_until, last_fetch_at, last_error, failures, failing_since, down_since,
  sweep_id, sweep_cause, sweep_started_at, sweep_finished_at, sweep_joining, sweep_total, sweep_done, sweep_not_found)
SELECT name, environment, next_fetch_at, paused_until, last_fetch_at, last_error, failures, failing_since, down_since,
  sweep_started, sweep_cause, sweep_started, sweep_finished, sweep_started > 0 AND sweep_finished = 0, sweep_total,
  CASE sweep_finished WHEN 0 THEN 0 ELSE sweep_done END, CASE sweep_finished WHEN 0 THEN 0 ELSE sweep_not_found END
FROM old_sources;

INSERT INTO walks (source, kind, after_id, before_id)
SELECT name, 'sweep', 0, (SELECT last_id + 1 FROM state) FROM sources WHERE sweep_joining
UNION ALL
SELECT name, 'replan', 0, (SELECT last_id + 1 FROM state) FROM sources;
