# Prometheus rules for firmquote. They expect the edges to be scraped as the job firmquote-edge.
# What to do about each alert is in docs/runbook.md.
groups:
  - name: firmquote
    rules:
      # Every edge reports the workers' totals, so those take max. Attempts are each edge's own, so they take sum.
      - record: firmquote:accepts:rate5m
        expr: max by (outcome, reason) (rate(firmquote_accepts_total[5m]))
      - record: firmquote:decision_seconds:p99_5m
        expr: histogram_quantile(0.99, max by (le) (rate(firmquote_decision_seconds_bucket[5m])))
      - record: firmquote:repeats:ratio5m
        expr: >
          (sum(rate(firmquote_attempts_total{kind="repeat"}[5m])) + max(rate(firmquote_late_repeats_total[5m])))
          / sum(rate(firmquote_attempts_total[5m]))
      # The totals are missing while Redis is down, which is when accepts time out, and increase() sees no rise across a
      # gap that is longer than its window. So this series keeps its last value through a gap.
      - record: firmquote:accepts:total
        expr: max by (reason) (firmquote_accepts_total) or last_over_time(firmquote:accepts:total[1d])

      # An edge has already waited out blips, so these need no `for`.
      - alert: FirmquoteAlarm
        expr: max by (name) (firmquote_alarm{name!~"webhook_failing|counterparty_.*|books_rewound"}) == 1
        labels:
          severity: critical
        annotations:
          summary: "firmquote has raised {{ $labels.name }}. /ops says what to do."
      - alert: FirmquoteAlarm
        expr: max by (name) (firmquote_alarm{name=~"webhook_failing|counterparty_.*"}) == 1
        labels:
          severity: warning
        annotations:
          summary: "firmquote has raised {{ $labels.name }}. /ops says what to do."

      # The alert above is already firing when a further counterparty joins its alarm.
      - alert: FirmquoteMoreCounterparties
        expr: max by (name) (firmquote_alarm_counterparties) > (max by (name) (firmquote_alarm_counterparties offset 10m) > 0)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} is now about {{ $value }} counterparties. /ops names them."

      - alert: FirmquoteBooksRewound
        expr: max(firmquote_alarm{name="books_rewound"}) == 1
        labels:
          severity: critical
        annotations:
          summary: Postgres has lost commits, so nothing is served. Correct DATABASE_URL, or run firmquote restored.

      # Edges raise the alarms, so only Prometheus can say that there are none left.
      - alert: FirmquoteNoEdges
        expr: absent(firmquote_alarm)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No edge can be scraped, so accepts may be going unanswered and no alarm can rise.
      - alert: FirmquoteEdgeDown
        expr: up{job="firmquote-edge"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The edge {{ $labels.instance }} cannot be scraped."

      - alert: FirmquoteAcceptsTimedOut
        # The second line is for a Redis that has come back empty, so that all that it counts is new.
        expr: >
          max(increase(firmquote:accepts:total{reason="timed_out"}[10m])) > 0
          or max(firmquote:accepts:total{reason="timed_out"}) > 0 and sum(firmquote:accepts:total) < sum(firmquote:accepts:total offset 10m) / 2
        labels:
          severity: critical
        annotations:
          summary: Accepts that arrived in time were rejected because they were not decided in time.
      - alert: FirmquoteAcceptsRefused
        expr: sum by (kind) (increase(firmquote_attempts_total{kind=~"backlog_full|memory_full|redis_down|internal_error"}[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Accepts are being turned away: {{ $labels.kind }}."
      - alert: FirmquoteSlowDecisions
        expr: firmquote:decision_seconds:p99_5m > 2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Over 1% of accepts take longer than the 2 s that a caller waits by default.
