-- The indexes of format 2. They are apart from the tables so that an upgrade can build them after its copy.

-- The promises that the database keeps by itself. Each has the most telling column
-- first, so that a query which gives only that one has no other index to choose.
CREATE UNIQUE INDEX one_event_per_id ON events (event_id, source);
CREATE UNIQUE INDEX one_entry_per_body ON quarantine (hash, source);
CREATE UNIQUE INDEX one_license_per_id ON licenses (license_id, source);
CREATE UNIQUE INDEX one_mapping_per_license ON mappings (license_id, source);
CREATE UNIQUE INDEX one_head_per_lane ON work_items (license, queue) WHERE license > 0 AND state IN ('ready', 'leased');
CREATE UNIQUE INDEX one_operation_per_subject ON operations (subject, source, effect, reference);
CREATE UNIQUE INDEX one_token_per_secret ON tokens (hash);

CREATE INDEX events_by_license ON events (license {{.ThenID}}) WHERE license > 0;
CREATE INDEX events_by_time ON events (source, received_at {{.ThenID}});
CREATE INDEX events_by_type ON events (source, type, received_at {{.ThenID}});

CREATE INDEX quarantine_by_state ON quarantine (state, source, reason {{.ThenID}});
CREATE INDEX quarantine_by_event_id ON quarantine (event_id {{.ThenID}});
CREATE INDEX quarantine_by_license_id ON quarantine (license_id {{.ThenID}});
CREATE INDEX quarantine_by_conflict ON quarantine (conflict_with) WHERE conflict_with > 0;
CREATE INDEX quarantine_by_closed_at ON quarantine (closed_at {{.ThenID}}) WHERE closed_at > 0;

CREATE INDEX work_by_state ON work_items (source, queue, state {{.ThenID}});
-- A lane's head is in one_head_per_lane. Leaving it out here spares each lease a page of this large index.
CREATE INDEX work_by_lane ON work_items (license, queue, state {{.ThenID}}) WHERE license > 0 AND state <> 'ready' AND state <> 'leased';
CREATE INDEX work_by_event ON work_items (event {{.ThenID}}) WHERE event > 0;
CREATE INDEX work_without_event ON work_items (license, queue) WHERE event = 0 AND state = 'waiting';
CREATE INDEX work_by_due_at ON work_items (due_at {{.ThenID}}) WHERE due_at > 0;
CREATE INDEX work_by_operation ON work_items (operation {{.ThenID}}) WHERE operation > 0;
CREATE INDEX work_by_finished_at ON work_items (finished_at {{.ThenID}}) WHERE state IN ('done', 'cancelled');

CREATE INDEX licenses_by_source ON licenses (source {{.ThenID}});
CREATE INDEX licenses_by_due_at ON licenses (source, class, due_at {{.ThenID}});
CREATE INDEX licenses_stale ON licenses (source {{.ThenID}}) WHERE stale;
CREATE INDEX licenses_unmapped ON licenses (source {{.ThenID}}) WHERE unmapped;
CREATE INDEX licenses_failing ON licenses (source {{.ThenID}}) WHERE failing_since > 0;
CREATE INDEX licenses_missing ON licenses (source {{.ThenID}}) WHERE missing;
CREATE INDEX licenses_to_erase ON licenses (erasure_due {{.ThenID}}) WHERE erasure_due;
CREATE INDEX licenses_by_work_wait ON licenses (source, work_waits_since {{.ThenID}}) WHERE work_waits_since > 0;
CREATE INDEX licenses_by_change_at ON licenses (change_at {{.ThenID}}) WHERE change_at > 0;
CREATE INDEX licenses_by_expiry ON licenses (source, expires_at {{.ThenID}}) WHERE ask_before_expiry;
CREATE INDEX licenses_by_customer ON licenses (customer_id {{.ThenID}}) WHERE customer_id <> '';
CREATE INDEX licenses_by_email ON licenses (email_key {{.ThenID}}) WHERE email_key <> '';

CREATE INDEX mappings_by_source ON mappings (source {{.ThenID}});
CREATE INDEX mappings_by_order ON mappings (order_id, source {{.ThenID}});
CREATE INDEX mappings_by_customer ON mappings (customer_id, source {{.ThenID}});

CREATE INDEX operations_by_license ON operations (license_id {{.ThenID}});
CREATE INDEX operations_by_order ON operations (order_id {{.ThenID}});
CREATE INDEX operations_by_state ON operations (source, state {{.ThenID}});
CREATE INDEX operations_by_effect ON operations (source, state, effect {{.ThenID}});
CREATE INDEX operations_by_held_until ON operations (held_until {{.ThenID}}) WHERE held_until > 0;

CREATE INDEX audit_by_target ON audit (target {{.ThenID}});
CREATE INDEX audit_by_target_name ON audit (target_name {{.ThenID}});
CREATE INDEX audit_by_request_key ON audit (request_key);
CREATE INDEX audit_by_action ON audit (action {{.ThenID}});
CREATE INDEX audit_by_actor ON audit (actor {{.ThenID}});
CREATE INDEX audit_by_source ON audit (source {{.ThenID}});
