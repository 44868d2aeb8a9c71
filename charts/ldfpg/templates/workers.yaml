{{- range $pool, $worker := .Values.workers }}
{{- $labels := include "ldfpg.labels" (list $ (printf "worker-%s" $pool)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ldfpg.name" $ }}-worker-{{ $pool }}
  labels: {{ $labels }}
spec:
  replicas: {{ $worker.replicas }}
  # A new pod may need the GPU that the old one holds.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      {{- include "ldfpg.pod" $ | nindent 6 }}
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      nodeSelector: {{ $worker.nodeSelector | default dict | toJson }}
      tolerations: {{ $worker.tolerations | default list | toJson }}
      containers:
        - name: worker
          image: {{ include "ldfpg.workerImage" (list $ $worker) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - worker
            - --listen=:9090
            - --device={{ $worker.device }}
            - --slots={{ $worker.slots }}
            - {{ join "," $worker.queues | printf "--queue=%s" | quote }}
            - --allow-exec={{ $worker.allowExec | default false }}
            {{- include "ldfpg.storeFlags" $ | nindent 12 }}
          env:
            {{- include "ldfpg.storeEnvironment" $ | nindent 12 }}
            {{- include "ldfpg.temporalEnvironment" $ | nindent 12 }}
          ports: [{name: http, containerPort: 9090}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 10}
          resources: {{ include "ldfpg.resources" $worker.resources }}
          securityContext: {{ include "ldfpg.confined" $ }}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: tmp, mountPath: /tmp}
            {{- include "ldfpg.tlsMount" $ | nindent 12 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- include "ldfpg.tlsVolume" $ | nindent 8 }}
{{- end }}
