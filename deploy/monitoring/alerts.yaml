groups:
  - name: segue
    rules:
      - alert: SegueNotServing
        expr: absent(segue_lag_records{role="worker"}) or sum(segue_partitions{state="live"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is serving a partition.
      - alert: SegueNotReady
        expr: segue_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Kafka, join its group, or restore a partition."
      - alert: SegueLagging
        expr: sum(segue_lag_records{role="worker"}) > 10 * sum(rate(segue_records_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The workers are more than 10 seconds of work behind. Add workers.
      - alert: SegueSummariesLagging
        expr: sum by (group) (segue_lag_records{role="writer"}) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Summaries are falling behind. Add writers.
      - alert: SegueWaitingForModel
        expr: segue_waiting_streams > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds streams whose model does not load."
      - alert: SegueDataLost
        expr: sum by (code) (increase(segue_notices_total{code=~"input-lost|state-lost"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Unread input or a stopped group's state was deleted ({{ $labels.code }})."
      - alert: SegueStreamWarning
        expr: sum by (code) (increase(segue_notices_total{code!~"input-lost|state-lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "There is the warning {{ $labels.code }}. The log names the stream or topic."
      - alert: SegueDeadLetters
        expr: sum by (code) (increase(segue_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records are being refused as {{ $labels.code }}. See the dead-letter topic."
      - alert: SegueRecoveringOften
        expr: increase(segue_recoveries_total[15m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restoring partitions after errors."
      - alert: SegueSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(segue_commit_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Transactions are slow, and so are boundaries.
