{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.router.tlsSecret) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-router
  labels: {{- include "hotdesk.router" . | nindent 4 }}
spec:
  replicas: {{ .Values.router.replicas }}
  selector:
    matchLabels: {{- include "hotdesk.router" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hotdesk.router" . | nindent 8 }}
    spec:
      {{- include "hotdesk.pod" . | nindent 6 }}
      securityContext: {{- include "hotdesk.user" . | nindent 8 }}
      # After a drain, all routers may be on one node. By default they would stay there for five
      # minutes after it died.
      tolerations:
        {{- range list "not-ready" "unreachable" }}
        - {key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 0}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "hotdesk.router" . | nindent 14 }}
      containers:
        - name: router
          {{- include "hotdesk.image" . | nindent 10 }}
          command: [hotdesk, router]
          args:
            - --listen=0.0.0.0:7480
            - --log-format=json
            {{- if .Values.router.tlsSecret }}
            - --tls-cert=/run/hotdesk/tls/tls.crt
            - --tls-key=/run/hotdesk/tls/tls.key
            {{- else }}
            - --allow-plain-http
            {{- $service := printf "%s.%s" .Release.Name .Release.Namespace }}
            - --allow-host={{ .Release.Name }},{{ $service }},{{ $service }}.svc,{{ $service }}.svc.cluster.local
            {{- end }}
            {{- with .Values.publicUrl }}
            - {{ printf "--public-url=%s" . | quote }}
            {{- end }}
            {{- range .Values.router.args }}
            - {{ quote . }}
            {{- end }}
          env: {{- include "hotdesk.fleetEnv" . | nindent 12 }}
          ports: [{name: http, containerPort: 7480}]
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          # New connections arrive until every node has heard that this pod is leaving.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {{ toJson .Values.router.resources }}
          securityContext: {{- include "hotdesk.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: fleet-key, mountPath: /run/hotdesk/fleet, readOnly: true}
            {{- if .Values.router.tlsSecret }}
            - {name: tls, mountPath: /run/hotdesk/tls, readOnly: true}
            {{- end }}
      volumes:
        - {{ include "hotdesk.fleetKeyVolume" . | indent 10 | trim }}
        {{- with .Values.router.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "hotdesk.router" . | nindent 4 }}
  annotations: {{ toJson .Values.router.service.annotations }}
spec:
  type: {{ .Values.router.service.type }}
  selector: {{- include "hotdesk.router" . | nindent 4 }}
  ports: [{name: http, port: {{ .Values.router.service.port }}, targetPort: http}]
