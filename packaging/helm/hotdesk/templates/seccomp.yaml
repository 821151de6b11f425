{{- if .Values.seccomp.install }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-seccomp
  labels: {{- include "hotdesk.worker" . | nindent 4 }}
data:
  seccomp.json: {{ .Files.Get "seccomp.json" | quote }}
{{- end }}
