# Alert rules for Prometheus. Name this file under rule_files, and scrape metrics_listen as the job "instar".
groups:
  - name: instar
    rules:
      - alert: InstarDown
        expr: up{job="instar"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "instar on {{ $labels.instance }} does not answer; its sources keep their logs meanwhile"

      - alert: InstarSourceHalted
        expr: instar_source_state{state="halted"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The source has halted; see: instar status {{ $labels.pipeline }}"

      - alert: InstarTargetHalted
        expr: instar_target_state{state="halted"} == 1 or instar_target_halted_tables > 0
        labels: {severity: critical}
        annotations:
          summary: "Target {{ $labels.target }} or one of its tables has halted; see: instar status {{ $labels.pipeline }}"

      - alert: InstarRetrying
        expr: instar_pipeline_state{state="retrying"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A fault has lasted for 5 minutes; see: instar status {{ $labels.pipeline }}"

      - alert: InstarAtRest
        expr: instar_pipeline_state{state=~"quiesced|stopped"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.pipeline }} has been {{ $labels.state }} for an hour"

      - alert: InstarLagging
        expr: >-
          instar_target_lag_seconds > 300
          unless on (instance, pipeline, target) instar_target_state{state=~"halted|quiesced|stopped"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Target {{ $labels.target }} of {{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind"

      - alert: InstarJournalFilling
        expr: instar_journal_bytes / instar_journal_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The journal of {{ $labels.pipeline }} is at {{ $value | humanizePercentage }} of journal_limit"

      # Behind a slow target the reader pauses on and off.
      - alert: InstarJournalFull
        expr: max_over_time(instar_journal_full[5m]) == 1
        labels: {severity: critical}
        annotations:
          summary: "The journal of {{ $labels.pipeline }} is full, so its source keeps its log"

      # Choose a size that the source's disk can spare.
      - alert: InstarSourceHoldsLog
        expr: instar_source_log_held_bytes > 10 * 1024 ^ 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The source keeps {{ $value | humanize1024 }}B of log for {{ $labels.pipeline }}"

      # Those that fail again at once are retrying instead.
      - alert: InstarRestarting
        expr: >-
          (increase(instar_source_restarts_total[30m]) > 10 or increase(instar_target_restarts_total[30m]) > 10)
          unless on (instance, pipeline) max_over_time(instar_pipeline_state{state="running"}[5m]) == 0
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.pipeline }} keeps being started again; see the log"

      - alert: InstarAbandonedPipeline
        expr: instar_abandoned_pipelines > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A pipeline has left the configuration but may hold log on its source; see: instar status"

      - alert: InstarReloadFailed
        expr: instar_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The configuration on {{ $labels.instance }} was refused; see the log before a restart"

      - alert: InstarOnHaltFailed
        expr: increase(instar_on_halt_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "on_halt has failed on {{ $labels.instance }}; see the log"
