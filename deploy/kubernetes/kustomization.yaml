# Set the image and the settings below, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, scaling.yaml]
images:
  - name: segue
    newName: registry.example.com/segue
    newTag: 0.1.0
configMapGenerator:
  - name: segue
    literals:
      - SEGUE_BOOTSTRAP=kafka:9092
      - SEGUE_GROUP=segue
      - SEGUE_PARTITIONS=8
