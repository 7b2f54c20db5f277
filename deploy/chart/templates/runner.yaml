{{- $runner := list . "runner" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tussock.metadata" $runner | nindent 2 }}
spec:
  {{- if not .Values.runner.autoscaling.enabled }}
  replicas: {{ .Values.runner.replicas }}
  {{- end }}
  strategy:
    # A new pod needs the node of an old one.
    rollingUpdate: { maxUnavailable: 1, maxSurge: 0 }
  # The first start on a node sends its engine the toolchain, and may have to compile the kernel.
  progressDeadlineSeconds: 3600
  selector:
    matchLabels: {{- include "tussock.selector" $runner | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tussock.selector" $runner | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ merge (dict "kubernetes.io/arch" "amd64") .Values.runner.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.runner.tolerations }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "tussock.selector" $runner | nindent 18 }}
      initContainers:
        # It holds the sandboxes, which have no network, and answers only on its socket.
        - name: engine
          image: {{ .Values.runner.engine.image }}
          restartPolicy: Always
          args: [dockerd, --host=unix:///run/engine/socket, --bridge=none, --iptables=false, --ip6tables=false]
          env:
            - { name: DOCKER_HOST, value: "unix:///run/engine/socket" }
          startupProbe:
            exec: { command: [docker, version] }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          resources: {{ toJson .Values.runner.engine.resources }}
          securityContext: { privileged: true }
          volumeMounts:
            - { name: socket, mountPath: /run/engine }
            - { name: images, mountPath: /var/lib/docker }
      containers:
        - name: runner
          image: {{ include "tussock.image" (list . "-runner") }}
          args: [runner, --server, "http://{{ .Release.Name }}-server:8080"]
          env:
            - { name: DOCKER_HOST, value: "unix:///run/engine/socket" }
            - name: TUSSOCK_RUNNER_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.secret }}, key: TUSSOCK_RUNNER_TOKEN }
            - { name: TUSSOCK_RUNNER_BUILDS, value: {{ quote .Values.runner.builds }} }
            - { name: TUSSOCK_RUNNER_BOARDS, value: {{ quote .Values.runner.boards }} }
            - { name: TUSSOCK_RUNNER_ANALYZERS, value: {{ quote .Values.runner.analyzers }} }
          # An upgrade goes on to the next runner once this one has its toolchain.
          readinessProbe:
            exec: { command: [test, -e, /tmp/ready] }
          resources: {{ toJson .Values.runner.resources }}
          securityContext: {{- include "tussock.confined" . | nindent 12 }}
          volumeMounts:
            - { name: socket, mountPath: /run/engine }
            - { name: toolchain, mountPath: /var/cache/tussock }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: socket, emptyDir: {} }
        - { name: scratch, emptyDir: {} }
        {{- range list "toolchain" "images" }}
        - name: {{ . }}
          hostPath:
            path: {{ $.Values.runner.cache }}/{{ $.Release.Namespace }}/{{ $.Release.Name }}/{{ . }}
            type: DirectoryOrCreate
        {{- end }}
{{- if .Values.runner.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tussock.metadata" $runner | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}-runner }
  minReplicas: {{ .Values.runner.replicas }}
  maxReplicas: {{ .Values.runner.autoscaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric: { name: tussock_build_demand }
        target: { type: AverageValue, averageValue: {{ quote .Values.runner.builds }} }
    - type: External
      external:
        metric: { name: tussock_virtual_boards }
        # Another runner comes before the last is full.
        target: { type: AverageValue, averageValue: {{ div (mul .Values.runner.boards 3) 4 | max 1 | quote }} }
  behavior:
    # A runner that goes takes its virtual boards with it, so none goes in the middle of a lesson.
    scaleDown:
      stabilizationWindowSeconds: 3600
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
{{- end }}
