{{/* Each takes the chart's context. */}}

{{- define "hotdesk.labels" -}}
app.kubernetes.io/name: hotdesk
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hotdesk.router" -}}
{{ include "hotdesk.labels" . }}
app.kubernetes.io/component: router
{{- end }}

{{- define "hotdesk.worker" -}}
{{ include "hotdesk.labels" . }}
app.kubernetes.io/component: worker
{{- end }}

{{- define "hotdesk.image" -}}
image: {{ required "set image: build it from the Containerfile" .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
{{- end }}

{{/* No pod talks to Kubernetes. */}}
{{- define "hotdesk.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
{{- end }}

{{- define "hotdesk.user" -}}
runAsNonRoot: true
runAsUser: 7480
runAsGroup: 7480
fsGroup: 7480
fsGroupChangePolicy: OnRootMismatch
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "hotdesk.unprivileged" -}}
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
readOnlyRootFilesystem: true
{{- end }}

{{/* The image's own settings are for a single host, so none is read. */}}
{{- define "hotdesk.fleetEnv" -}}
- {name: HOTDESK_CONFIG, value: /dev/null}
- {name: HOTDESK_DATABASE, value: {{ required "set database" .Values.database | quote }}}
- {name: HOTDESK_STORE, value: {{ required "set store" .Values.store | quote }}}
- {name: HOTDESK_FLEET_KEY, value: /run/hotdesk/fleet/fleet.key}
- {name: AWS_REGION, value: {{ .Values.storeRegion | quote }}}
- name: PGPASSWORD
  valueFrom: {secretKeyRef: {name: {{ .Values.secret | quote }}, key: PGPASSWORD, optional: true}}
{{- end }}

{{- define "hotdesk.fleetKeyVolume" -}}
name: fleet-key
secret:
  secretName: {{ .Values.secret | quote }}
  items: [{key: fleet.key, path: fleet.key}]
  defaultMode: 0440
{{- end }}

{{- define "hotdesk.seccompProfile" -}}
hotdesk/{{ .Release.Namespace }}-{{ .Release.Name }}.json
{{- end }}

{{/*
For both of a worker's containers. Hotdesk shuts each QEMU into a mount namespace, which the
runtime's own seccomp and AppArmor profiles refuse.
*/}}
{{- define "hotdesk.workerSecurity" -}}
{{- if eq .Values.kvm.mode "privileged" -}}
privileged: true
readOnlyRootFilesystem: true
{{- else -}}
{{ include "hotdesk.unprivileged" . }}
seccompProfile: {type: Localhost, localhostProfile: {{ include "hotdesk.seccompProfile" . }}}
appArmorProfile: {type: Unconfined}
{{- end }}
{{- end }}

{{/* Takes the context and the container's name. The service opens KVM too, to learn its CPU. */}}
{{- define "hotdesk.workerResources" -}}
{{- $values := (first .).Values }}
{{- $resources := deepCopy (get $values.worker.resources (last .)) }}
{{- if eq $values.kvm.mode "devicePlugin" }}
{{- $resources = merge $resources (dict "limits" (dict $values.kvm.resource 1)) }}
{{- end }}
{{- toJson $resources }}
{{- end }}
