apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "podyard.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "podyard.labels" . | nindent 4 }}
{{- $wanted := list "watch" }}
{{- if not .Values.readOnly }}
{{- $wanted = append $wanted "write" }}
{{- range $name, $granted := .Values.permissions }}
{{- if $granted }}{{ $wanted = append $wanted (kebabcase $name) }}{{ end }}
{{- end }}
{{- end }}
{{- range .Files.Get "files/roles.yaml" | fromYamlArray }}
{{- if has .name $wanted }}
{{- include "podyard.grant" (dict "root" $ "name" .name "namespace" .namespace "rules" .rules) }}
{{- end }}
{{- end }}
