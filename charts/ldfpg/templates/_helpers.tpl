{{- define "ldfpg.name" -}}
{{ .Release.Name | trunc 36 | trimSuffix "-" }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "ldfpg.labels" -}}
{app.kubernetes.io/name: ldfpg, app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}, app.kubernetes.io/component: {{ last . | quote }}}
{{- end }}

{{- define "ldfpg.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes (list $ pool). */}}
{{- define "ldfpg.workerImage" -}}
{{- $chart := first . }}
{{- $pool := last . }}
{{- if $pool.image }}
{{- $pool.image }}
{{- else if eq $pool.device "cpu" }}
{{- include "ldfpg.image" $chart }}
{{- else if $chart.Values.image.cudaTag }}
{{- $chart.Values.image.repository }}:{{ $chart.Values.image.cudaTag }}
{{- else }}
{{- include "ldfpg.image" $chart }}-cuda
{{- end }}
{{- end }}

{{/* Takes a container's resources. Without a CPU limit, Go would take a thread for each core of the node. So unless
     one is given, the limit is the request but at least one core, or two cores if there is no request. */}}
{{- define "ldfpg.resources" -}}
{{- $resources := . | default dict | deepCopy }}
{{- $limits := $resources.limits | default dict }}
{{- if not $limits.cpu }}
{{- $limit := ($resources.requests | default dict).cpu | default 2 | toString }}
{{- $cores := $limit | trimSuffix "m" | float64 }}
{{- if hasSuffix "m" $limit }}
{{- $cores = divf $cores 1000 }}
{{- end }}
{{- if lt $cores 1.0 }}
{{- $limit = "1" }}
{{- end }}
{{- $_ := set $limits "cpu" $limit }}
{{- end }}
{{- set $resources "limits" $limits | toJson }}
{{- end }}

{{- define "ldfpg.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
{{- end }}

{{- define "ldfpg.confined" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* Takes (list secret key): a variable with the key's name. */}}
{{- define "ldfpg.secretVariable" -}}
- {name: {{ last . }}, valueFrom: {secretKeyRef: {name: {{ first . | quote }}, key: {{ last . }}}}}
{{- end }}

{{- define "ldfpg.storeKeys" -}}
{{- $secret := .Values.store.existingSecret }}
{{- if .Values.trial.enabled }}
{{- $secret = $secret | default (printf "%s-keys" (include "ldfpg.name" .)) }}
{{- end }}
{{- if $secret -}}
{{ include "ldfpg.secretVariable" (list $secret "AWS_ACCESS_KEY_ID") }}
{{ include "ldfpg.secretVariable" (list $secret "AWS_SECRET_ACCESS_KEY") }}
{{- else if not .Values.store.instanceRole }}
{{- fail "set store.existingSecret, or store.instanceRole=true" }}
{{- end }}
{{- end }}

{{- define "ldfpg.storeEnvironment" -}}
- {name: LDFPG_HOME, value: /scratch}
{{- if .Values.trial.enabled }}
- {name: LDFPG_STORE, value: "s3://ldfpg"}
- {name: AWS_ENDPOINT_URL, value: "http://{{ include "ldfpg.name" . }}-s3:8333"}
{{- else }}
- {name: LDFPG_STORE, value: {{ required "set store.url, or trial.enabled=true" .Values.store.url | quote }}}
- {name: AWS_ENDPOINT_URL, value: {{ quote .Values.store.endpoint }}}
- {name: AWS_REGION, value: {{ quote .Values.store.region }}}
{{- end }}
{{ include "ldfpg.storeKeys" . }}
{{- end }}

{{- define "ldfpg.storeFlags" -}}
- --cache-gib={{ .Values.store.cacheGiB }}
- --instance-role={{ .Values.store.instanceRole }}
{{- end }}

{{- define "ldfpg.temporalEnvironment" -}}
{{- with .Values.temporal }}
{{- if $.Values.trial.enabled -}}
- {name: TEMPORAL_ADDRESS, value: "{{ include "ldfpg.name" $ }}-temporal:7233"}
{{- else -}}
- {name: TEMPORAL_ADDRESS, value: {{ required "set temporal.address, or trial.enabled=true" .address | quote }}}
{{- end }}
- {name: TEMPORAL_NAMESPACE, value: {{ quote .namespace }}}
{{- if .apiKeySecret }}
{{ include "ldfpg.secretVariable" (list .apiKeySecret "TEMPORAL_API_KEY") }}
{{- end }}
{{- if .caSecret }}
- {name: TEMPORAL_TLS_SERVER_CA_CERT_PATH, value: /tls/ca.crt}
{{- end }}
{{- if .clientCertSecret }}
- {name: TEMPORAL_TLS_CLIENT_CERT_PATH, value: /tls/tls.crt}
- {name: TEMPORAL_TLS_CLIENT_KEY_PATH, value: /tls/tls.key}
{{- end }}
{{- end }}
{{- end }}

{{- define "ldfpg.tlsMount" -}}
{{- if or .Values.temporal.caSecret .Values.temporal.clientCertSecret -}}
- {name: tls, mountPath: /tls, readOnly: true}
{{- end }}
{{- end }}

{{- define "ldfpg.tlsVolume" -}}
{{- if include "ldfpg.tlsMount" . -}}
- name: tls
  projected:
    defaultMode: 0440
    sources:
      {{- with .Values.temporal.caSecret }}
      - secret: {name: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
      {{- end }}
      {{- with .Values.temporal.clientCertSecret }}
      - secret: {name: {{ quote . }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
      {{- end }}
{{- end }}
{{- end }}
