{{- $keys := list }}
{{- if and .Values.dashboard.enabled (not .Values.dashboard.existingSecret) }}
{{- $keys = append $keys "LDFPG_TOKEN" }}
{{- end }}
{{- if and .Values.trial.enabled (not .Values.store.existingSecret) }}
{{- $keys = concat $keys (list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY") }}
{{- end }}
{{- if $keys }}
{{- $name := printf "%s-keys" (include "ldfpg.name" .) }}
{{- /* An upgrade keeps the keys that people already use. */}}
{{- $before := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{ include "ldfpg.labels" (list . "keys") }}
data:
  {{- range $keys }}
  {{ . }}: {{ get $before . | default (randAlphaNum 32 | b64enc) | quote }}
  {{- end }}
{{- end }}
