{{- if .Values.dashboard.enabled }}
{{- $name := include "ldfpg.name" . }}
{{- $labels := include "ldfpg.labels" (list . "dashboard") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-dashboard
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      {{- include "ldfpg.pod" . | nindent 6 }}
      containers:
        - name: dashboard
          image: {{ include "ldfpg.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:8080
            - --temporal-ui={{ .Values.dashboard.temporalUI }}
            {{- include "ldfpg.storeFlags" . | nindent 12 }}
          env:
            {{- include "ldfpg.storeEnvironment" . | nindent 12 }}
            {{- include "ldfpg.secretVariable" (list (.Values.dashboard.existingSecret | default (printf "%s-keys" $name)) "LDFPG_TOKEN") | nindent 12 }}
            {{- if .Values.dashboard.temporalUI }}
            {{- include "ldfpg.temporalEnvironment" . | nindent 12 }}
            {{- end }}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          readinessProbe: {httpGet: {path: /healthz, port: http}}
          resources: {{ include "ldfpg.resources" .Values.dashboard.resources }}
          securityContext: {{ include "ldfpg.confined" . }}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            {{- if .Values.dashboard.temporalUI }}
            {{- include "ldfpg.tlsMount" . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- if .Values.dashboard.temporalUI }}
        {{- include "ldfpg.tlsVolume" . | nindent 8 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-dashboard
  labels: {{ $labels }}
spec:
  selector: {{ $labels }}
  ports: [{name: http, port: 8080}]
{{- end }}
