INSERT INTO operation_links (license_id, source, operation) SELECT license_id, source, operation FROM old_operation_links;

-- Format 1 could come to have two operations for one subject. Both stay, and both still count.
UPDATE operations SET subject = '
' || id WHERE id IN (
  SELECT id FROM (
    SELECT id, row_number() OVER (PARTITION BY subject, source, effect, reference ORDER BY id) AS place FROM operations
  ) AS numbered WHERE place > 1
);

DELETE FROM counts;
INSERT INTO counts (kind, source, name, state, n)
SELECT 'event', source, type, '', count(*) FROM events GROUP BY source, type
UNION ALL SELECT 'quarantine', source, reason, state, count(*) FROM quarantine GROUP BY source, reason, state
UNION ALL SELECT 'work', source, queue, state, count(*) FROM work_items GROUP BY source, queue, state
UNION ALL SELECT 'operation', source, '', state, count(*) FROM operations GROUP BY source, state
UNION ALL SELECT 'mapping', source, '', '', count(*) FROM mappings GROUP BY source
UNION ALL SELECT 'fetch', source, '', class, count(*) FROM licenses GROUP BY source, class
UNION ALL SELECT 'license', source, '', 'any', count(*) FROM licenses GROUP BY source
UNION ALL SELECT 'license', source, '', 'unmapped', count(*) FROM licenses WHERE unmapped GROUP BY source
UNION ALL SELECT 'license', source, '', 'failing', count(*) FROM licenses WHERE failing_since > 0 GROUP BY source;
