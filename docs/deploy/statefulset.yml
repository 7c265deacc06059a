# For Kubernetes 1.28 or later. Build the image from the Dockerfile, push it to your registry and name it below. Then:
#
#   kubectl create secret generic rulecast --from-literal=RULECAST_MYSQL='rulecast:secret@tcp(mysql:3306)/rulecast'
#   kubectl apply -f statefulset.yml
#
# Run `rulecast migrate` first. More replicas than input partitions only stand by.
apiVersion: v1
kind: Service
metadata:
  name: rulecast
spec:
  clusterIP: None
  selector: {app: rulecast}
  ports:
    - {name: http, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rulecast
spec:
  serviceName: rulecast
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: rulecast}
  template:
    metadata:
      labels: {app: rulecast}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rulecast
          image: rulecast:latest
          # The status page shows the rules and has no login: let only Prometheus and operators reach its port.
          args: [run, --server-id, "100$(POD_INDEX)", --state-dir, /var/lib/rulecast/state, --http, "0.0.0.0:9464", --memory, 512MiB,
            --brokers, "kafka:9092", --in, orders, --out, orders-tagged, --alerts, orders-alerts, --dead-letters, orders-dead]
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          envFrom:
            - secretRef: {name: rulecast}
          ports:
            - {name: http, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/rulecast}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
