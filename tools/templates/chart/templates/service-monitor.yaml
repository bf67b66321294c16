{{- if (.Values.serviceMonitor).enabled }}
  {{- $labels := (.Files.Get "manifests/deployment.yaml" | fromYaml).spec.selector.matchLabels }}
  {{- $metadata := dict "name" "davit" "namespace" .Release.Namespace "labels" $labels }}
  {{- include "davit.write" (list . (dict
        "apiVersion" "v1"
        "kind" "Service"
        "metadata" $metadata
        "spec" (dict "selector" $labels "ports" (list (dict "name" "https" "port" 443 "targetPort" "https"))))) }}
  {{- include "davit.merge" (list $metadata "labels" $labels .Values.serviceMonitor.additionalLabels) }}
  {{- /* The manager signs its own certificate. */}}
  {{- $endpoint := dict
        "port" "https"
        "scheme" "https"
        "bearerTokenFile" "/var/run/secrets/kubernetes.io/serviceaccount/token"
        "tlsConfig" (dict "insecureSkipVerify" true) }}
  {{- include "davit.write" (list . (dict
        "apiVersion" "monitoring.coreos.com/v1"
        "kind" "ServiceMonitor"
        "metadata" $metadata
        "spec" (dict "selector" (dict "matchLabels" $labels) "endpoints" (list $endpoint)))) }}
{{- end }}
