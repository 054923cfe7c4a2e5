# Needs KEDA. It scales on the workers' own lag metric: the group's offsets move only every few seconds, so
# Kafka reports a lag even when the workers keep up. If a Prometheus sees two groups of one name, as of two
# clusters, add a label such as `namespace` to both queries.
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
        # KEDA resolves this in its own namespace, so it names Prometheus's in full. Set it to yours.
        serverAddress: http://prometheus.monitoring.svc.cluster.local:9090
        query: sum(min_over_time(segue_lag_records{group="segue",role="worker"}[1m]))
        threshold: "5000"
    # Lag is zero whenever the workers keep up, so on its own it would scale them down until they do not.
    - type: cpu
      metricType: Utilization
      metadata: {value: "70"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: segue-writer
spec:
  scaleTargetRef: {name: segue-writer}
  minReplicaCount: 1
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
        serverAddress: http://prometheus.monitoring.svc.cluster.local:9090
        query: sum(min_over_time(segue_lag_records{group="segue",role="writer"}[1m]))
        threshold: "100"
    - type: cpu
      metricType: Utilization
      metadata: {value: "70"}
