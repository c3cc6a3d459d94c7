rule_files: [../../../deploy/alerts.yml]
tests:
  - name: an alarm on two edges is one alert
    interval: 1m
    input_series:
      - { series: 'firmquote_alarm{name="no_workers",instance="a"}', values: 0 0 1 1 0 }
      - { series: 'firmquote_alarm{name="no_workers",instance="b"}', values: 0 0 1 1 0 }
    alert_rule_test:
      - { eval_time: 1m, alertname: FirmquoteAlarm }
      - eval_time: 2m
        alertname: FirmquoteAlarm
        exp_alerts:
          - exp_labels: { name: no_workers, severity: critical }
            exp_annotations: { summary: firmquote has raised no_workers. /ops says what to do. }
      - { eval_time: 4m, alertname: FirmquoteAlarm }
      - { eval_time: 4m, alertname: FirmquoteNoEdges }

  - name: a failing counterparty is a warning, and a second is another
    interval: 1m
    input_series:
      - { series: 'firmquote_alarm{name="counterparty_failing"}', values: 0 1x20 }
      - { series: 'firmquote_alarm_counterparties{name="counterparty_failing"}', values: 0 1x14 2x5 }
    alert_rule_test:
      - eval_time: 1m
        alertname: FirmquoteAlarm
        exp_alerts:
          - exp_labels: { name: counterparty_failing, severity: warning }
            exp_annotations: { summary: firmquote has raised counterparty_failing. /ops says what to do. }
      - { eval_time: 10m, alertname: FirmquoteMoreCounterparties }
      - eval_time: 16m
        alertname: FirmquoteMoreCounterparties
        exp_alerts:
          - exp_labels: { name: counterparty_failing, severity: warning }
            exp_annotations: { summary: counterparty_failing is now about 2 counterparties. /ops names them. }

  - name: rewound books are one alert, which names the command
    interval: 1m
    input_series:
      - { series: 'firmquote_alarm{name="books_rewound"}', values: 0 1 }
    alert_rule_test:
      - { eval_time: 1m, alertname: FirmquoteAlarm }
      - eval_time: 1m
        alertname: FirmquoteBooksRewound
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Postgres has lost commits, so nothing is served. Correct DATABASE_URL, or run firmquote restored.

  - name: silence from every edge is an alert
    interval: 1m
    input_series:
      - { series: 'firmquote_alarm{name="no_workers"}', values: 0 0 stale }
    alert_rule_test:
      - eval_time: 3m
        alertname: FirmquoteNoEdges
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No edge can be scraped, so accepts may be going unanswered and no alarm can rise.

  - name: totals that two edges report count once
    interval: 1m
    input_series:
      - { series: 'firmquote_attempts_total{kind="new",instance="a"}', values: 0+120x10 }
      - { series: 'firmquote_attempts_total{kind="repeat",instance="b"}', values: 0+120x10 }
      - { series: 'firmquote_late_repeats_total{instance="a"}', values: 0+60x10 }
      - { series: 'firmquote_late_repeats_total{instance="b"}', values: 0+60x10 }
    promql_expr_test:
      - expr: firmquote:repeats:ratio5m
        eval_time: 10m
        exp_samples: [{ labels: "firmquote:repeats:ratio5m", value: 0.75 }]

  # The totals are in Redis, so edges leave them out while it is down.
  - name: accepts that time out in a long outage of Redis are an alert, for ten minutes
    interval: 1m
    input_series:
      - { series: 'firmquote_accepts_total{reason="timed_out",instance="a"}', values: 2x4 stale _x11 5x20 }
    alert_rule_test:
      - { eval_time: 16m, alertname: FirmquoteAcceptsTimedOut }
      - eval_time: 18m
        alertname: FirmquoteAcceptsTimedOut
        exp_alerts: &timedOut
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Accepts that arrived in time were rejected because they were not decided in time.
      - { eval_time: 30m, alertname: FirmquoteAcceptsTimedOut }

  - name: so they are if Redis comes back empty, even when the new total is the same as the old
    interval: 1m
    input_series:
      - { series: 'firmquote_accepts_total{reason="timed_out",instance="a"}', values: 1x4 stale _x11 1x20 }
      - { series: 'firmquote_accepts_total{reason="none",instance="a"}', values: 900x4 stale _x11 0+10x20 }
    alert_rule_test:
      - { eval_time: 18m, alertname: FirmquoteAcceptsTimedOut, exp_alerts: *timedOut }
      - { eval_time: 30m, alertname: FirmquoteAcceptsTimedOut }

  - name: and if the edge that reports them is a new one
    interval: 1m
    input_series:
      - { series: 'firmquote_accepts_total{reason="timed_out",instance="a"}', values: 0x4 stale }
      - { series: 'firmquote_accepts_total{reason="timed_out",instance="b"}', values: _x7 3x20 }
    alert_rule_test:
      - { eval_time: 8m, alertname: FirmquoteAcceptsTimedOut, exp_alerts: *timedOut }

  - name: an outage in which none timed out is no such alert
    interval: 1m
    input_series:
      - { series: 'firmquote_accepts_total{reason="timed_out",instance="a"}', values: 2x4 stale _x11 2x20 }
      - { series: 'firmquote_accepts_total{reason="none",instance="a"}', values: 900x4 stale _x11 890+10x20 }
    alert_rule_test:
      - { eval_time: 18m, alertname: FirmquoteAcceptsTimedOut }
