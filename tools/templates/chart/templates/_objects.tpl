{{/* The templates load the files of manifests/ as data, change them, and write them out. So a
     user's text is never spliced into YAML. */}}

{{/* Writes an object, with the release's namespace and account. Takes (list $ object). */}}
{{- define "davit.write" }}
  {{- $root := first . }}
  {{- $object := last . }}
  {{- $accounts := $object.subjects | default list }}
  {{- if eq $object.kind "ServiceAccount" }}{{ $accounts = list $object.metadata }}{{ end }}
  {{- range $accounts }}
    {{- $_ := set . "namespace" $root.Release.Namespace }}
    {{- if eq .name "davit" }}{{ $_ := set . "name" $root.Values.serviceAccountName }}{{ end }}
  {{- end }}
  {{- include "davit.merge" (list $object.metadata "annotations" $root.Values.commonAnnotations $object.metadata.annotations) }}
---
{{ toYaml $object }}
{{- end }}

{{/* Sets a key to the union of some maps, of which the later win. Takes (list object key map...). */}}
{{- define "davit.merge" }}
  {{- $union := dict }}
  {{- range slice . 2 }}
    {{- range $key, $value := . }}
      {{- if not (kindIs "invalid" $value) }}{{ $_ := set $union $key $value }}{{ end }}
    {{- end }}
  {{- end }}
  {{- $_ := unset (first .) (index . 1) }}
  {{- if $union }}{{ $_ := set (first .) (index . 1) $union }}{{ end }}
{{- end }}

{{/* Adds to an object's lists. Takes (list object (dict key items...)). */}}
{{- define "davit.append" }}
  {{- $object := first . }}
  {{- range $key, $items := last . }}
    {{- if $items }}{{ $_ := set $object $key (concat (get $object $key | default list) $items) }}{{ end }}
  {{- end }}
{{- end }}

{{/* Sets those keys whose value is not empty. Takes (list object (dict key value...)). */}}
{{- define "davit.replace" }}
  {{- $object := first . }}
  {{- range $key, $value := last . }}
    {{- if $value }}{{ $_ := set $object $key $value }}{{ end }}
  {{- end }}
{{- end }}

{{/* A scalar as text. Go would print a million as 1e+06. */}}
{{- define "davit.text" }}
  {{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{/* The same within a container's argument, where the kubelet would expand $(NAME). */}}
{{- define "davit.literal" }}
  {{- include "davit.text" . | replace "$" "$$" }}
{{- end }}

{{/* Gives a Deployment or a DaemonSet its namespace and its image. Takes (list $ object). */}}
{{- define "davit.workload" }}
  {{- $root := first . }}
  {{- $image := $root.Values.image }}
  {{- $pod := (last .).spec.template.spec }}
  {{- if hasSuffix "cloud-controller-manager" $image.repository }}
    {{- fail "image.repository names upstream's image; set it to Davit's" }}
  {{- end }}
  {{- $_ := set (last .).metadata "namespace" $root.Release.Namespace }}
  {{- $tag := include "davit.text" ($image.tag | default $root.Chart.AppVersion) }}
  {{- include "davit.replace" (list (first $pod.containers) (dict
        "image" (printf "%s:%s" $image.repository $tag) "imagePullPolicy" $image.pullPolicy)) }}
  {{- range $root.Values.imagePullSecrets }}
    {{- include "davit.append" (list $pod (dict
          "imagePullSecrets" (list (ternary (dict "name" .) . (kindIs "string" .))))) }}
  {{- end }}
{{- end }}
