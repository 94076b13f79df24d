# A Deployment that loses no request in a rolling update, with no preStop sleep.
# The image is the one that Dockerfile.example builds: its ENTRYPOINT is drainit, with --health :9000.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example
spec:
  replicas: 2
  selector:
    matchLabels: {app: example}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: example}
    spec:
      containers:
        - name: app
          image: example:1
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /ready, port: 9000}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /live, port: 9000}
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: example
spec:
  selector: {app: example}
  ports:
    - {port: 80, targetPort: http}
