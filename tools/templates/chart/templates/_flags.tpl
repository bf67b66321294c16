{{/* The manager's arguments, as JSON. */}}
{{- define "davit.arguments" }}
  {{- $arguments := list "manager" }}
  {{- range .Values.clouds }}
    {{- $provider := .cloudProvider | default $.Values.cloudProvider }}
    {{- $arguments = append $arguments (printf "--cloud=%s=%s:/etc/config/%s.conf" .name $provider .name) }}
  {{- else }}
    {{- $arguments = concat $arguments (list
          (print "--cloud-provider=" .Values.cloudProvider) "--cloud-config=/etc/config/cloud.conf") }}
  {{- end }}
  {{- $extra := .Values.controllerExtraArgs | default list }}
  {{- if kindIs "string" $extra }}
    {{- /* Upstream's chart takes this form for a template. */}}
    {{- $extra = (print "flags:" (tpl $extra . | trim | nindent 2) | fromYaml).flags }}
    {{- if not (kindIs "slice" $extra) }}
      {{- fail "controllerExtraArgs is text, but not that of a list; start each line with '- '" }}
    {{- end }}
  {{- end }}
  {{- concat $arguments (list
        (print "--cluster-name=" (include "davit.literal" .Values.cluster.name))
        (print "--controllers=" (join "," .Values.enabledControllers))
        (print "--bind-address=" (ternary "127.0.0.1" "0.0.0.0" (not (.Values.serviceMonitor).enabled)))
        (print "--v=" (.Values.logVerbosityLevel | default 0))) $extra | toJson }}
{{- end }}

{{/* The values that the manager gets for a flag, with commas between. Takes (list $ flag). */}}
{{- define "davit.flag" }}
  {{- $flag := last . }}
  {{- $values := list }}
  {{- $previous := "" }}
  {{- range include "davit.arguments" (first .) | fromJsonArray | toStrings }}
    {{- if or (eq $previous $flag) (hasPrefix (print $flag "=") .) }}
      {{- $values = append $values (trimPrefix (print $flag "=") .) }}
    {{- end }}
    {{- $previous = . }}
  {{- end }}
  {{- join "," $values }}
{{- end }}

{{/* The folders of manifests/ that the controllers which are on need, as JSON. */}}
{{- define "davit.folders" }}
  {{- $folders := .Files.Get "controllers.yaml" | fromYaml }}
  {{- $on := list }}
  {{- $off := list }}
  {{- range include "davit.flag" (list . "--controllers") | nospace | splitList "," | compact }}
    {{- /* Upstream has a long name for each controller too. */}}
    {{- $name := trimPrefix "-" . | trimSuffix "-controller" | trimSuffix "-lb" | replace "node-route" "route" }}
    {{- if hasPrefix "-" . }}
      {{- $off = append $off $name }}
    {{- else if or (eq $name "*") (hasKey $folders $name) }}
      {{- $on = append $on $name }}
    {{- else }}
      {{- fail (printf "enabledControllers: unknown controller '%s'; known ones: %s" . (keys $folders | sortAlpha | join ", ")) }}
    {{- end }}
  {{- end }}
  {{- $needed := list }}
  {{- range $name, $folder := $folders }}
    {{- if and (or (has "*" $on) (has $name $on)) (not (has $name $off)) }}
      {{- $needed = append $needed $folder }}
    {{- end }}
  {{- end }}
  {{- if not $needed }}
    {{- fail "enabledControllers leaves none to run; to turn one off, write ['*', '-name']" }}
  {{- end }}
  {{- uniq $needed | toJson }}
{{- end }}
