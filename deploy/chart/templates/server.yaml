{{- $server := list . "server" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tussock.metadata" $server | nindent 2 }}
  annotations: {{ toJson .Values.server.serviceAccountAnnotations }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tussock.metadata" $server | nindent 2 }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "tussock.selector" $server | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tussock.selector" $server | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      serviceAccountName: {{ .Release.Name }}-server
      # Those of a release called `tussock` would look like Tussock's own variables.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: { kubernetes.io/arch: amd64 }
      securityContext: { runAsNonRoot: true, runAsUser: 999, fsGroup: 999 }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tussock.selector" $server | nindent 14 }}
      containers:
        - name: server
          image: {{ include "tussock.image" (list . "") }}
          args: [server]
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          envFrom:
            - secretRef: { name: {{ quote .Values.secret }} }
          env:
            # Named, so that no pod starts without them and makes up its own.
            {{- range list "DATABASE_URL" "TUSSOCK_SECRET_KEY" "TUSSOCK_RUNNER_TOKEN" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: { name: {{ quote $.Values.secret }}, key: {{ . }} }
            {{- end }}
            - name: TUSSOCK_PUBLIC_URL
              value: https://{{ required "Set host to the name in the browser." .Values.host }}
            - { name: TUSSOCK_METRICS_ADDRESS, value: "0.0.0.0:9090" }
            - name: TUSSOCK_S3_URL
              value: {{ required "Set s3.url, such as s3://bucket/tussock." .Values.s3.url | quote }}
            {{- with .Values.s3.region }}
            - { name: AWS_REGION, value: {{ quote . }} }
            {{- end }}
            {{- with .Values.s3.endpoint }}
            - { name: AWS_ENDPOINT, value: {{ quote . }} }
            - { name: AWS_ALLOW_HTTP, value: {{ hasPrefix "http:" . | quote }} }
            {{- end }}
            {{- range $name, $value := .Values.settings }}
            - { name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }} }
            {{- end }}
          # It listens once its migrations are done.
          startupProbe:
            httpGet: { path: /api/v1/site, port: http }
            periodSeconds: 2
            failureThreshold: 900
          readinessProbe:
            httpGet: { path: /api/v1/health, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # This route needs no database, whose absence no restart would mend.
          livenessProbe:
            httpGet: { path: /api/v1/site, port: http }
            timeoutSeconds: 5
          lifecycle:
            # Until the ingress has stopped sending requests here.
            preStop:
              sleep: { seconds: 5 }
          resources: {{ toJson .Values.server.resources }}
          securityContext: {{- include "tussock.confined" . | nindent 12 }}
          volumeMounts:
            - { name: scratch, mountPath: /var/lib/tussock }
      volumes:
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tussock.metadata" $server | nindent 2 }}
spec:
  selector: {{- include "tussock.selector" $server | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tussock.metadata" $server | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tussock.selector" $server | nindent 6 }}
