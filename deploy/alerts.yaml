# Prometheus rules. The thresholds are a start: set them from your own traffic. Scrape with the job name `remit`.
groups:
  - name: remit-safety
    rules:
      - alert: RemitLedgerOnHold
        expr: max(remit_ledger_on_hold) > 0
        labels: {severity: critical}
        annotations: {summary: "The ledger has lost records, and takes no writes. Run `remit restore show`."}
      - alert: RemitLedgerUnreadable
        expr: max(remit_ledger_readable) == 0 or absent(remit_ledger_readable)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No executor can read the ledger, so the other rules here are blind. Run `remit doctor executor`."}
      - alert: RemitMissingReceipts
        expr: max(remit_receipt_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Something that happened is not in the signed log. Read the executor's log."}
      - alert: RemitRecoveryGap
        expr: max(remit_recovery_lag_seconds) > 120 or max(remit_oldest_open_action_seconds{state="unknown"}) > 900
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "An outcome is unknown, and nothing settles it. Run `remit action list --state unknown`."}
      - alert: RemitIdempotencyFailure
        expr: sum(increase(remit_alerts_total{alert="late_success"}[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: "An action that was taken for failed has happened, perhaps twice. Run `remit reviews list`."}
      - alert: RemitGlassBroken
        expr: sum(increase(remit_alerts_total{alert="break_glass"}[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: "Somebody has opened an emergency task. Run `remit reviews list`."}

  - name: remit-agents
    rules:
      - alert: RemitRepeatedDenials
        expr: sum(increase(remit_alerts_total{alert=~"repeated_denials|quarantined"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "One task keeps being denied, and may be probing. The executor's log names it."}
      - alert: RemitBudgetExhausted
        expr: sum(increase(remit_reasons_total{reason="budget_exhausted"}[1h])) > 10
        labels: {severity: warning}
        annotations: {summary: "Agents keep running into their budgets. Search the receipts for `budget_exhausted`."}
      - alert: RemitRaceConflicts
        expr: sum(increase(remit_reasons_total{reason=~"object_busy|state_changed"}[15m])) > 10
        labels: {severity: warning}
        annotations: {summary: "Actions keep meeting an object that is busy or has changed."}
      - alert: RemitDuplicateActions
        expr: sum(increase(remit_reasons_total{reason="duplicate_action"}[1h])) > 10
        labels: {severity: warning}
        annotations: {summary: "Agents keep asking for what has been done, with other arguments or from other tasks."}
      - alert: RemitRepeatedActions
        expr: >
          sum by (profile, tool) (increase(remit_repeats_total[15m])) > 50
          or sum by (profile, tool) (increase(remit_actions_total{state="committed"}[1h]))
            > 100 + 5 * sum by (profile, tool) (increase(remit_actions_total{state="committed"}[1w] offset 1h)) / 168
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.profile }} calls {{ $labels.tool }} far more than it does as a rule."}
      - alert: RemitBroadReads
        expr: >
          sum by (profile, tool) (increase(remit_used_total{dimension="rows"}[1h]))
            / sum by (profile, tool) (increase(remit_actions_total{state="committed"}[1h])) > 80
        labels: {severity: info}
        annotations: {summary: "{{ $labels.tool }} gives {{ $labels.profile }} many rows in each call."}
      - alert: RemitRecipientGrowth
        expr: >
          sum by (profile) (increase(remit_used_total{dimension="contacts"}[1d]))
            > 20 + 3 * (
              sum by (profile) (increase(remit_used_total{dimension="contacts"}[1w] offset 1d)) / 7
              or 0 * sum by (profile) (remit_grants))
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.profile }} reaches far more recipients than it did last week."}

  - name: remit-grants
    rules:
      - alert: RemitServerLevelGrant
        expr: max by (profile, tool) (remit_grants{open_ended="true"}) > 0
        labels: {severity: info}
        annotations: {summary: "{{ $labels.tool }} gives {{ $labels.profile }} any query, command or URL. Wrap it in a narrow tool."}
      - alert: RemitStaleMethod
        expr: >
          sum(increase(remit_alerts_total{alert="tool_drifted"}[1h])) > 0
          or sum(increase(remit_reasons_total{reason="tool_not_granted"}[1h])) > 10
        labels: {severity: warning}
        annotations: {summary: "Agents call a tool that has changed, has gone, or is not theirs."}
      - alert: RemitUnusedGrant
        expr: >
          (max by (profile, tool) (remit_grants) > 0 and max by (profile, tool) (remit_grants offset 2w) > 0)
          unless sum by (profile, tool) (increase(remit_actions_total{state="committed"}[2w])) > 0
        labels: {severity: info}
        annotations: {summary: "{{ $labels.profile }} has not used {{ $labels.tool }} for two weeks. Run `remit unused`."}

  - name: remit-services
    rules:
      - alert: RemitReplicaDown
        expr: up{job="remit"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: RemitJobFailing
        expr: remit_job_working == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The job {{ $labels.name }} of {{ $labels.instance }} does not work. Run `remit doctor` in its pod."}
      - alert: RemitCallsFailing
        expr: >
          sum by (method) (rate(remit_calls_total{code=~"Unavailable|Internal"}[5m]))
            / sum by (method) (rate(remit_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.method }} keeps failing. Run `remit doctor` in its pod."}
      - alert: RemitSystemFailing
        expr: >
          sum by (tool) (increase(remit_actions_total{state=~"rejected|failed_before_effect|unknown"}[15m]))
            > 3 + sum by (tool) (increase(remit_actions_total{state="committed"}[15m]))
        labels: {severity: critical}
        annotations: {summary: "Most calls of {{ $labels.tool }} fail at its system. Check that it is up, and takes the credential."}
      - alert: RemitSheddingLoad
        expr: sum by (limit) (rate(remit_shed_calls_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls are refused for {{ $labels.limit }}. Add replicas, or find the caller."}
      - alert: RemitReloadFailing
        expr: remit_reload_failing > 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot use its new bundle or keys, and keeps the last. Its log says why."}
      - alert: RemitReplicasDiffer
        expr: max by (file) (remit_file_checksum{file!="key"}) != min by (file) (remit_file_checksum{file!="key"})
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Replicas do not all have the same {{ $labels.file }}."}
      - alert: RemitCertificateNotRenewed
        expr: remit_svid_left_seconds < 120
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The certificate of {{ $labels.instance }} is about to expire. Check its SPIRE agent."}
      - alert: RemitFault
        expr: >
          sum by (alert) (increase(remit_alerts_total{
            alert=~"certificate_unusable|checkpoint_not_kept|credential_refused|notice_dropped|svid_not_renewed"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Search the logs for {{ $labels.alert }}."}
