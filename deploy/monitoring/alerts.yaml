groups:
  - name: segue
    rules:
      - alert: SegueNotServing
        expr: sum(segue_partitions{state="live"}) == 0 or absent(segue_partitions)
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
        expr: sum(segue_lag_records) > 10 * sum(rate(segue_records_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The workers are more than 10 seconds of work behind. Add workers.
      - alert: SegueInputLost
        expr: increase(segue_notices_total{code="input-lost"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Input was deleted before it was read. Raise the input topic's retention.
      - alert: SegueStreamWarning
        expr: sum by (code) (increase(segue_notices_total{code!="input-lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A stream has the warning {{ $labels.code }}. The log names the stream."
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
