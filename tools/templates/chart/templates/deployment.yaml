{{- $values := .Values }}
{{- $deployment := .Files.Get "manifests/deployment.yaml" | fromYaml }}
{{- $metadata := $deployment.spec.template.metadata }}
{{- $pod := $deployment.spec.template.spec }}
{{- $manager := first $pod.containers }}
{{- include "davit.workload" (list . $deployment) }}
{{- $_ := set $deployment.spec "replicas" $values.replicaCount }}

{{- $checksum := dict }}
{{- if $values.secret.enabled }}
  {{- $_ := set (first $pod.volumes).secret "secretName" $values.secret.name }}
  {{- if $values.secret.create }}
    {{- /* So that a changed configuration restarts the manager. */}}
    {{- $_ := set $checksum "checksum/config" (include "davit.secretData" . | sha256sum) }}
  {{- end }}
{{- else }}
  {{- $_ := unset $pod "volumes" }}
  {{- $_ := unset $manager "volumeMounts" }}
{{- end }}

{{- /* The probes follow the port. */}}
{{- $port := include "davit.flag" (list . "--secure-port") | splitList "," | last }}
{{- if eq $port "0" }}
  {{- range list "ports" "livenessProbe" "readinessProbe" }}{{ $_ := unset $manager . }}{{ end }}
{{- else if $port }}
  {{- $_ := set (first $manager.ports) "containerPort" (atoi $port) }}
{{- end }}

{{- include "davit.merge" (list $metadata "labels" $values.podLabels $metadata.labels) }}
{{- include "davit.merge" (list $metadata "annotations" $values.commonAnnotations $values.podAnnotations $checksum) }}
{{- include "davit.merge" (list $pod "nodeSelector" $values.nodeSelector) }}
{{- include "davit.merge" (list $pod "securityContext" $pod.securityContext $values.podSecurityContext) }}
{{- include "davit.merge" (list $manager "securityContext" $manager.securityContext $values.securityContext) }}
{{- if has "0" (list $pod.securityContext.runAsUser $manager.securityContext.runAsUser | toStrings) }}
  {{- $_ := unset $pod.securityContext "runAsNonRoot" }}
{{- end }}
{{- include "davit.append" (list $pod (dict "tolerations" $values.tolerations "volumes" $values.extraVolumes)) }}
{{- include "davit.append" (list $manager (dict "env" $values.extraEnv "volumeMounts" $values.extraVolumeMounts)) }}
{{- include "davit.replace" (list $pod (pick $values "affinity" "dnsPolicy" "hostAliases" "priorityClassName" "serviceAccountName")) }}
{{- include "davit.replace" (list $pod (dict "initContainers" $values.extraInitContainers)) }}
{{- include "davit.replace" (list $manager (pick $values "livenessProbe" "readinessProbe" "resources")) }}
{{- $_ := set $manager "args" (include "davit.arguments" . | fromJsonArray) }}
{{- include "davit.write" (list . $deployment) }}
