{{- if not (has .Values.kvm.mode (list "devicePlugin" "privileged" "none")) }}
{{- fail "kvm.mode is devicePlugin, privileged or none" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-worker
  labels: {{- include "hotdesk.worker" . | nindent 4 }}
spec:
  {{- if not (kindIs "invalid" .Values.worker.replicas) }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  serviceName: {{ .Release.Name }}-worker
  podManagementPolicy: Parallel
  # Replacing a pod moves its desktops. An upgrade replaces only the service's container.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {{- include "hotdesk.worker" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hotdesk.worker" . | nindent 8 }}
      annotations: {kubectl.kubernetes.io/default-container: service}
    spec:
      {{- include "hotdesk.pod" . | nindent 6 }}
      # The service watches QEMU's processes, and reads their memory.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ .Values.worker.drainSeconds }}
      securityContext:
        {{- include "hotdesk.user" . | nindent 8 }}
        {{- with .Values.kvm.group }}
        supplementalGroups: [{{ int . }}]
        {{- end }}
      nodeSelector: {{ toJson .Values.worker.nodeSelector }}
      tolerations: {{ toJson .Values.worker.tolerations }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "hotdesk.worker" . | nindent 18 }}
      initContainers:
        {{- if .Values.seccomp.install }}
        - name: seccomp
          {{- include "hotdesk.image" . | nindent 10 }}
          command:
            - install
            - -D
            - --mode=644
            - /run/hotdesk/seccomp/seccomp.json
            - /mnt/{{ include "hotdesk.seccompProfile" . }}
          securityContext:
            {{- include "hotdesk.unprivileged" . | nindent 12 }}
            runAsNonRoot: false
            runAsUser: 0
          volumeMounts:
            - {name: seccomp, mountPath: /run/hotdesk/seccomp, readOnly: true}
            - {name: node-profiles, mountPath: /mnt}
        {{- end }}
        # As a sidecar, the service outlasts the pod's deletion: only `machines` gets SIGTERM, which
        # makes the service drain. A startup probe here would keep `machines` from starting.
        - name: service
          restartPolicy: Always
          {{- include "hotdesk.image" . | nindent 10 }}
          command: [hotdesk, serve]
          args:
            - --worker=$(POD_NAME)
            - --listen=$(POD_IP):7481
            - --wait-for-machines
            - --lease={{ .Values.worker.lease }}
            - --memory-limit={{ .Values.worker.memoryLimit }}
            - --accel={{ ternary "tcg" "kvm" (eq .Values.kvm.mode "none") }}
            - --log-format=json
            {{- with .Values.publicUrl }}
            - {{ printf "--public-url=%s" . | quote }}
            {{- end }}
            {{- range .Values.worker.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "hotdesk.fleetEnv" . | nindent 12 }}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom: {secretKeyRef: {name: {{ $.Values.secret | quote }}, key: {{ . }}}}
            {{- end }}
            - {name: HOTDESK_HOME, value: /var/lib/hotdesk/home}
            - {name: HOTDESK_IMAGES, value: /var/lib/hotdesk/images}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports: [{name: fleet, containerPort: 7481}]
          # The port speaks only to those who have the fleet key. The lease stands in for a liveness
          # probe, which would restart a service that rightly waits for PostgreSQL.
          readinessProbe: {tcpSocket: {port: fleet}, periodSeconds: 2}
          resources: {{ include "hotdesk.workerResources" (list . "service") }}
          securityContext: {{- include "hotdesk.workerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/hotdesk}
            - {name: tmp, mountPath: /tmp}
            - {name: fleet-key, mountPath: /run/hotdesk/fleet, readOnly: true}
            {{- range .Values.worker.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      containers:
        # It has no probe, since a restart would end every desktop.
        - name: machines
          {{- include "hotdesk.image" . | nindent 10 }}
          command: [hotdesk, machines, --home=/var/lib/hotdesk/home]
          resources: {{ include "hotdesk.workerResources" (list . "machines") }}
          securityContext: {{- include "hotdesk.workerSecurity" . | nindent 12 }}
          volumeMounts: [{name: data, mountPath: /var/lib/hotdesk}]
      volumes:
        - {name: tmp, emptyDir: {}}
        - {{ include "hotdesk.fleetKeyVolume" . | indent 10 | trim }}
        {{- if .Values.seccomp.install }}
        - {name: seccomp, configMap: {name: {{ .Release.Name }}-seccomp}}
        - name: node-profiles
          hostPath: {path: {{ .Values.seccomp.kubeletDirectory }}/seccomp, type: DirectoryOrCreate}
        {{- end }}
        {{- range .Values.worker.volumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.worker.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ .Values.worker.storage.size }}}}
