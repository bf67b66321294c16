{{- if and .Values.secret.enabled .Values.secret.create }}
  {{- include "davit.write" (list . (dict
        "apiVersion" "v1"
        "kind" "Secret"
        "metadata" (dict "name" .Values.secret.name "namespace" .Release.Namespace)
        "data" (include "davit.secretData" . | fromJson))) }}
{{- end }}
