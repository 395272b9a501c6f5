# The portable edition, since SpinKube's shim runs WASIp2. docs/deployment.md says how to push the image and make the secret.
apiVersion: core.spinkube.dev/v1alpha1
kind: SpinApp
metadata:
  name: stampede
spec:
  image: registry.example.com/stampede:0.1.0
  executor: containerd-shim-spin
  enableAutoscaling: true
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { memory: 512Mi }
  checks:
    # Not /readyz: when Redis is down, pods must stay in service to show pages and say so.
    liveness: { httpGet: { path: /healthz }, periodSeconds: 10 }
    readiness: { httpGet: { path: /healthz }, periodSeconds: 2, initialDelaySeconds: 1 }
  variables:
    - name: admin_token
      valueFrom: { secretKeyRef: { name: stampede, key: admin_token } }
    - name: buyer_secret
      valueFrom: { secretKeyRef: { name: stampede, key: buyer_secret } }
    - name: redis_url
      valueFrom: { secretKeyRef: { name: stampede, key: redis_url } }
    - name: mysql_url
      valueFrom: { secretKeyRef: { name: stampede, key: mysql_url } }
    - { name: redis_allow, value: "redis://redis:6379" }
    - { name: mysql_allow, value: "mysql://mysql:3306" }
    # The ingress is in the cluster's private network. Without this, the whole crowd would have its address.
    - { name: trusted_proxies, value: "10.0.0.0/8,100.64.0.0/10,172.16.0.0/12,192.168.0.0/16,fc00::/7" }
    - { name: sign_in_url, value: "https://shop.example.com/sign-in" }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stampede
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: stampede }
  # A crowd arrives faster than pods do, so raise this before a sale.
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 60 } }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: stampede-drain
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: drain
              image: curlimages/curl:8.11.1
              args: [--fail, --silent, --max-time, "50", --data, "", --oauth2-bearer, $(TOKEN), "http://stampede/api/admin/drain"]
              env:
                - name: TOKEN
                  valueFrom: { secretKeyRef: { name: stampede, key: admin_token } }
