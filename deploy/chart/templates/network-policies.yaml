{{- define "tussock.dns" -}}
- to:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: {{ .Values.networkPolicy.dnsNamespace }} }
  ports:
    - { protocol: UDP, port: 53 }
    - { protocol: TCP, port: 53 }
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $server := list . "server" }}
{{- $runner := list . "runner" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tussock.metadata" $server | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tussock.selector" $server | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.serverEgress }}, Egress{{ end }}]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: {{ .Values.networkPolicy.ingressNamespace }} }
        - podSelector:
            matchLabels: {{- include "tussock.selector" $runner | nindent 14 }}
      ports: [{ port: http }]
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: {{ .Values.networkPolicy.metricsNamespace }} }
      ports: [{ port: metrics }]
  {{- with .Values.networkPolicy.serverEgress }}
  egress:
    {{- include "tussock.dns" $ | nindent 4 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
# Nothing reaches a runner, and it reaches only the servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tussock.metadata" $runner | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tussock.selector" $runner | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "tussock.dns" . | nindent 4 }}
    - to:
        - podSelector:
            matchLabels: {{- include "tussock.selector" $server | nindent 14 }}
      ports: [{ port: 8080 }]
{{- end }}
