# Four of Dask's workers as sla's nodes: see docs/advanced/cluster.md. This file has never been run.
apiVersion: apps/v1
kind: Deployment
metadata: {name: sla-nodes}
spec:
  replicas: 4
  selector: {matchLabels: {app: sla-node}}
  template:
    metadata: {labels: {app: sla-node}}
    spec:
      automountServiceAccountToken: false
      volumes: [{name: tls, secret: {secretName: sla-tls}}]
      containers:
        - name: node
          image: my-registry/sla
          command: [dask, worker, "tls://head:8786", --host, $(POD_IP), --resources, slots=4,
                    --tls-ca-file, /tls/cert.pem, --tls-cert, /tls/cert.pem, --tls-key, /tls/key.pem,
                    --no-dashboard, --dashboard-address, "127.0.0.1:0"]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
          resources: {limits: {cpu: 8, memory: 40Gi}}
