# Prometheus alert rules for rulecast. Add this file to rule_files.
groups:
  - name: rulecast
    rules:
      - alert: RulecastRuleFeedDead
        expr: rulecast_binlog_heartbeat_age_seconds > 60 or rulecast_rules_stale == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Rule changes do not reach {{ $labels.instance }}
          description: It judges on under its last batch. Its log and `rulecast doctor` name the cause.

      - alert: RulecastRowsHeld
        expr: max without (instance) (rulecast_held_rows) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A rule change was rejected and is not live
          description: "`rulecast status` lists the held rows with their errors."

      - alert: RulecastLagGrowing
        expr: >-
          sum without (instance) (rulecast_lag_records) > 10000
          and sum without (instance) (deriv(rulecast_lag_records[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Events arrive faster than they are judged
          description: Look for a costly rule in rulecast_rule_cost_seconds_total, or add an instance.
