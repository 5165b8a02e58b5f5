# One server, with SQLite on a block volume. Setting this up: ../deploying.md.
apiVersion: v1
kind: ConfigMap
metadata: {name: licensehook}
data:
  licensehook.yaml: |
    database: /data/licensehook.db
    mark_directory: /marks
    admin_token_file: /secrets/admin-token
    console_addr: ":8081"
    grpc_addr: ":9090"
    tls: {api_cert_file: /tls/tls.crt, api_key_file: /tls/tls.key}
    sources:
      default: {environment: sandbox, api_key_file: /secrets/api-key}
    endpoints:
      default: {secret_file: /secrets/secret}
---
apiVersion: v1
kind: Service
metadata: {name: licensehook}
spec:
  selector: {app: licensehook}
  ports:
    - {name: ingress, port: 8080}
    - {name: console, port: 8081}
    - {name: grpc, port: 9090}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: licensehook}
spec:
  serviceName: licensehook
  replicas: 1
  selector:
    matchLabels: {app: licensehook}
  template:
    metadata:
      labels: {app: licensehook}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: licensehook
          image: registry.example.com/licensehook:latest
          args: [serve, --config, /config/licensehook.yaml]
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          # An upgrade of a large database runs before the server listens.
          startupProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 2, failureThreshold: 900}
          livenessProbe: {httpGet: {path: /healthz, port: 8080}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: 8080}, periodSeconds: 5}
          # With subPath, changes would not reach the container.
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: secrets, mountPath: /secrets}
            - {name: tls, mountPath: /tls}
            - {name: data, mountPath: /data}
            - {name: marks, mountPath: /marks}
      volumes:
        - {name: config, configMap: {name: licensehook}}
        - {name: secrets, secret: {secretName: licensehook}}
        - {name: tls, secret: {secretName: licensehook-tls}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
    # Leave this one out of snapshots: it is how a restored snapshot is noticed.
    - metadata: {name: marks}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
