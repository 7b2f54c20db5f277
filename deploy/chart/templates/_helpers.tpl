{{/* Each takes the root and a component's name. */}}
{{- define "tussock.selector" -}}
app.kubernetes.io/name: tussock
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tussock.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
labels:
  {{- include "tussock.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* This takes the root and what follows the repository's name. */}}
{{- define "tussock.image" -}}
{{- $root := first . -}}
{{ required "Set image.repository to where you have pushed the images." $root.Values.image.repository }}{{ last . }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}
{{- end }}

{{- define "tussock.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
seccompProfile: { type: RuntimeDefault }
{{- end }}
