# Example Prometheus rules, for a scrape job named licensehook. runbook.md says what to do about each.
groups:
  - name: licensehook
    rules:
      - alert: LicensehookDown
        expr: absent(up{job="licensehook"} == 1)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No replica answers. The vendor gives up on an event after about 14 hours.

      - alert: LicensehookNotReady
        expr: licensehook_ready == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot commit, so deliveries get 503."

      - alert: LicensehookEventsAtRisk
        expr: max by (kind) (licensehook_attention{kind=~"signatures_failing|unknown_endpoint|deliveries_refused|delivery_too_large|restore_unconfirmed|push_failing"}) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "Deliveries are turned away, or all work is held: {{ $labels.kind }}. Run licensehook status."

      - alert: LicensehookNeedsAttention
        expr: max by (kind) (licensehook_attention{kind!~"signatures_failing|unknown_endpoint|deliveries_refused|delivery_too_large|restore_unconfirmed|push_failing|store_failing"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Something waits for a person: {{ $labels.kind }}. Run licensehook status."

      - alert: LicensehookSlowCommits
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(licensehook_commit_seconds_bucket[10m]))) > 2
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} takes seconds to commit. At limits.commit_timeout deliveries get 503."

      - alert: LicensehookWorkersBehind
        expr: max by (queue) (licensehook_oldest_ready_seconds) > 1800 unless max by (queue) (licensehook_queue_paused) == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Queue {{ $labels.queue }} has ready work that is over half an hour old."

      # Set this above your longest quiet spell.
      - alert: LicensehookNoDeliveries
        expr: time() - max by (endpoint) (licensehook_last_delivery_timestamp_seconds > 0) > 3 * 86400
        labels: {severity: ticket}
        annotations:
          summary: "Endpoint {{ $labels.endpoint }} has had no delivery for three days. Check it at the vendor."
