apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: evenhand
spec:
  # The pipeline's pods write to it while the servers read.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evenhand
spec:
  replicas: 2
  selector:
    matchLabels:
      app: evenhand
  template:
    metadata:
      labels:
        app: evenhand
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      containers:
        - name: server
          image: evenhand-serving # Replace with the name and tag in your registry.
          imagePullPolicy: IfNotPresent
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          # Memory for two versions of a BERT-sized model, which both stay loaded during a change.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
          # Unlike the status page, the metadata answers 200 only once a version can predict.
          startupProbe:
            httpGet: {path: /v1/models/exist2/metadata, port: rest}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /v1/models/exist2/metadata, port: rest}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 20
          lifecycle:
            preStop:
              exec:
                command: [sleep, "10"] # Until the Service stops sending requests here.
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - {name: models, mountPath: /models, subPath: serving, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim:
            claimName: evenhand
---
apiVersion: v1
kind: Service
metadata:
  name: evenhand
spec:
  selector:
    app: evenhand
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: rest, port: 8501, targetPort: rest}
