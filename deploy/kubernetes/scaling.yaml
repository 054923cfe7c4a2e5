# Needs KEDA. It scales on the workers' own lag metric: the group's offsets move only at checkpoints, so the
# lag that Kafka reports is several seconds of input even when the workers keep up.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: segue
spec:
  scaleTargetRef: {name: segue}
  minReplicaCount: 1
  # Workers beyond the input's partitions would have nothing to do.
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus:9090
        query: sum(min_over_time(segue_lag_records[1m]))
        threshold: "5000"
    # Lag is zero whenever the workers keep up, so on its own it would scale them down until they do not.
    - type: cpu
      metricType: Utilization
      metadata: {value: "70"}
