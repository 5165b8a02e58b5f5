# Three replicas on your own PostgreSQL. Setting this up: ../deploying.md.
apiVersion: v1
kind: ConfigMap
metadata: {name: licensehook}
data:
  licensehook.yaml: |
    database_file: /secrets/database
    mark_directory: /data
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
kind: Deployment
metadata: {name: licensehook}
spec:
  replicas: 3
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
      volumes:
        - {name: config, configMap: {name: licensehook}}
        - {name: secrets, secret: {secretName: licensehook}}
        - {name: tls, secret: {secretName: licensehook-tls}}
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: licensehook}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: licensehook}
