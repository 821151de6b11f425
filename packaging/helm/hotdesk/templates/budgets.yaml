{{- range list "router" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  labels: {{- include (print "hotdesk." .) $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include (print "hotdesk." .) $ | nindent 6 }}
{{- end }}
