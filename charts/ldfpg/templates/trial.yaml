{{- if .Values.trial.enabled }}
{{- range $server, $port := dict "temporal" 7233 "s3" 8333 }}
{{- $name := printf "%s-%s" (include "ldfpg.name" $) $server }}
{{- $labels := include "ldfpg.labels" (list $ $server) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      {{- include "ldfpg.pod" $ | nindent 6 }}
      containers:
        - name: {{ $server }}
          {{- if eq $server "temporal" }}
          image: {{ quote $.Values.trial.temporalImage }}
          command: [temporal, server, start-dev, --headless, --ip=0.0.0.0, --port={{ $port }}, --db-filename=/data/temporal.db,
            --sqlite-pragma=journal_mode=WAL, {{ printf "--namespace=%s" $.Values.temporal.namespace | quote }},
            --dynamic-config-value=frontend.enableServerVersionCheck=false]
          env: [{name: HOME, value: /data}]
          {{- else }}
          image: {{ quote $.Values.trial.s3Image }}
          # Only the S3 port asks for keys, so the others stay on loopback.
          command: [weed, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -s3.port={{ $port }},
            -s3.port.iceberg=0, -master.port=9333, -master.port.grpc=19333, -master.telemetry=false, -master.peers=none,
            -master.volumeSizeLimitMB=256, -volume.max=0]
          # The pod has started once it has its bucket.
          startupProbe:
            exec:
              command: [sh, -c, 'ask() { echo "$1" | weed shell -master=127.0.0.1:9333.19333; };
                ask s3.bucket.list | grep -qw ldfpg || { ask "s3.bucket.create -name ldfpg"; false; }']
            timeoutSeconds: 30
            periodSeconds: 3
            failureThreshold: 40
          env:
            {{- include "ldfpg.storeKeys" $ | nindent 12 }}
          {{- end }}
          ports: [{name: main, containerPort: {{ $port }}}]
          readinessProbe: {tcpSocket: {port: main}}
          securityContext: {{ include "ldfpg.confined" $ }}
          volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote $.Values.trial.storage }}}}
        {{- with $.Values.trial.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  selector: {{ $labels }}
  ports: [{name: main, port: {{ $port }}}]
---
# The development server takes anyone's runs, so only this release's pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  podSelector:
    matchLabels: {{ $labels }}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: ldfpg, app.kubernetes.io/instance: {{ quote $.Release.Name }}}}}]
      ports: [{port: {{ $port }}}]
{{- end }}
{{- end }}
