# Gives drainit to an image that cannot be rebuilt.
# drainit:1 is FROM scratch, and holds only /drainit. legacy:1 is any image; this one runs `npm start`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: legacy
spec:
  replicas: 2
  selector:
    matchLabels: {app: legacy}
  template:
    metadata:
      labels: {app: legacy}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      volumes:
        - {name: drainit, emptyDir: {}}
      initContainers:
        - name: install-drainit
          image: drainit:1
          command: [/drainit, --install, /shared-volume]
          volumeMounts:
            - {name: drainit, mountPath: /shared-volume}
      containers:
        - name: app
          image: legacy:1
          # `command` replaces the image's ENTRYPOINT and CMD, so repeat both in `args`.
          command: [/shared-volume/drainit, --]
          args: [npm, start]
          volumeMounts:
            - {name: drainit, mountPath: /shared-volume, readOnly: true}
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: legacy
spec:
  selector: {app: legacy}
  ports:
    - {port: 80, targetPort: 8080}
