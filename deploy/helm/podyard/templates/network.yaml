apiVersion: v1
kind: Service
metadata:
  name: {{ include "podyard.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podyard.labels" . | nindent 4 }}
spec:
  selector: {{- include "podyard.labels" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - name: http
      port: 80
      targetPort: http
{{- if .Values.ingress.enabled }}
{{- $url := urlParse (required "An Ingress needs `url`, the address in users' browsers." .Values.url) }}
{{- $host := $url.host | splitList ":" | first }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "podyard.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podyard.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ $host }}]
      secretName: {{ . }}
  {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          - path: {{ $url.path | trimSuffix "/" | default "/" }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "podyard.name" . }}
                port:
                  name: http
{{- end }}
