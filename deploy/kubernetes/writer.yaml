# It writes titles and summaries from the workers' excerpts. Boundaries never wait for it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: segue-writer
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: segue-writer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: segue-writer}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: writer
          image: segue
          args: [write]
          envFrom:
            - configMapRef: {name: segue}
            # Also for SEGUE_WRITER_KEY.
            - secretRef: {name: segue, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
