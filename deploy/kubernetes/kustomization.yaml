# Set the image and the settings below, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, writer.yaml, scaling.yaml]
images:
  - name: segue
    newName: registry.example.com/segue
    newTag: 0.2.0
configMapGenerator:
  - name: segue
    literals:
      - SEGUE_BOOTSTRAP=kafka:9092
      - SEGUE_GROUP=segue
      - SEGUE_PARTITIONS=8
replacements:
  # Each scaler counts its own group's lag alone.
  - source: {kind: ConfigMap, name: segue, fieldPath: data.SEGUE_GROUP}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.query]
        options: {delimiter: '"', index: 1}
