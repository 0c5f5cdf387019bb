# For `promtool test rules`: which alerts fire on made-up series.
rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 1h

tests:
  - name: a quiet fortnight raises only the grant that nobody used
    interval: 5m
    input_series:
      - {series: 'remit_ledger_readable', values: '1x4100'}
      - {series: 'remit_grants{profile="p", tool="used", open_ended="false"}', values: '1x4100'}
      - {series: 'remit_grants{profile="p", tool="idle", open_ended="false"}', values: '1x4100'}
      - {series: 'remit_actions_total{profile="p", tool="used", state="committed"}', values: '0+20x4100'}
      - {series: 'remit_actions_total{profile="p", tool="idle", state="committed"}', values: '0x4100'}
      - {series: 'remit_used_total{profile="p", tool="used", dimension="contacts"}', values: '0+20x4100'}
      - {series: 'remit_used_total{profile="p", tool="used", dimension="rows"}', values: '0+200x4100'}
    promql_expr_test:
      - expr: count by (alertname, tool) (ALERTS{alertstate="firing"})
        eval_time: 340h
        exp_samples: [{labels: '{alertname="RemitUnusedGrant", tool="idle"}', value: 1}]

  - name: a bad hour raises each of the rest
    interval: 1m
    input_series:
      - {series: 'remit_ledger_on_hold', values: '1x200'}
      - {series: 'remit_ledger_readable', values: '0x200'}
      - {series: 'remit_receipt_lag_seconds', values: '90x200'}
      - {series: 'remit_oldest_open_action_seconds{state="unknown"}', values: '1000x200'}
      - {series: 'remit_alerts_total{alert="late_success"}', values: '0+1x200'}
      - {series: 'remit_alerts_total{alert="break_glass"}', values: '0+1x200'}
      - {series: 'remit_alerts_total{alert="repeated_denials"}', values: '0+1x200'}
      - {series: 'remit_alerts_total{alert="tool_drifted"}', values: '0+1x200'}
      - {series: 'remit_alerts_total{alert="notice_dropped"}', values: '0+1x200'}
      - {series: 'remit_reasons_total{reason="budget_exhausted"}', values: '0+1x200'}
      - {series: 'remit_reasons_total{reason="object_busy"}', values: '0+1x200'}
      - {series: 'remit_reasons_total{reason="duplicate_action"}', values: '0+1x200'}
      - {series: 'remit_grants{profile="p", tool="t", open_ended="true"}', values: '1x200'}
      - {series: 'remit_actions_total{profile="p", tool="t", state="committed"}', values: '0+5x200'}
      - {series: 'remit_used_total{profile="p", tool="t", dimension="rows"}', values: '0+500x200'}
      - {series: 'remit_used_total{profile="p", tool="t", dimension="contacts"}', values: '0+5x200'}
      - {series: 'remit_actions_total{profile="p", tool="t", state="rejected"}', values: '0+9x200'}
      - {series: 'up{job="remit"}', values: '0x200'}
      - {series: 'remit_calls_total{method="m", code="Unavailable"}', values: '0+1x200'}
      - {series: 'remit_shed_calls_total{limit="overload"}', values: '0+1x200'}
      - {series: 'remit_job_working{name="checkpoints"}', values: '0x200'}
      - {series: 'remit_reload_failing', values: '1x200'}
      - {series: 'remit_file_checksum{file="bundle", instance="a"}', values: '1x200'}
      - {series: 'remit_file_checksum{file="bundle", instance="b"}', values: '2x200'}
      - {series: 'remit_svid_left_seconds', values: '60x200'}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 3h
        exp_samples: [{labels: '{}', value: 24}]
