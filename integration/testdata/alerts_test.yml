# A promtool unit test of the shipped alert rules.
rule_files:
  - ../../docs/deploy/alerts.yml

tests:
  - name: a healthy instance, and one that is catching up, raise nothing
    interval: 1m
    input_series:
      - {series: 'rulecast_binlog_heartbeat_age_seconds{instance="a"}', values: 2x20}
      - {series: 'rulecast_rules_stale{instance="a"}', values: 0x20}
      - {series: 'rulecast_held_rows{instance="a"}', values: 0x20}
      - {series: 'rulecast_lag_records{instance="a"}', values: 900000-1000x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'rulecast_binlog_heartbeat_age_seconds{instance="a"}', values: 0+60x20}
      - {series: 'rulecast_held_rows{instance="a"}', values: 2x20}
      - {series: 'rulecast_lag_records{instance="a"}', values: 0+5000x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RulecastRuleFeedDead"}', value: 1}
          - {labels: '{alertname="RulecastRowsHeld"}', value: 1}
          - {labels: '{alertname="RulecastLagGrowing"}', value: 1}
