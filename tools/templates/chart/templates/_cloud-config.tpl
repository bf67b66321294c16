{{/* One cloud's configuration file. Takes the values that describe that cloud. */}}
{{- define "davit.cloudConfig" }}
  {{- if .cloudConfigContents }}
    {{- .cloudConfigContents }}
  {{- else }}
    {{- range $section, $keys := .cloudConfig }}
      {{- if $keys }}{{ printf "[%s]\n" (title $section) }}{{ end }}
      {{- range $key, $value := $keys }}
        {{- range ternary $value (list $value) (kindIs "slice" $value) }}
          {{- if not (kindIs "invalid" .) }}
            {{- $text := include "davit.text" . | replace `\` `\\` | replace `"` `\"` | replace "\n" `\n` }}
            {{- printf "%s = \"%s\"\n" $key $text }}
          {{- end }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{/* The data of the Secret, as JSON. */}}
{{- define "davit.secretData" }}
  {{- if and .Values.clouds (include "davit.cloudConfig" .Values) }}
    {{- fail "clouds stands in place of cloudConfig and cloudConfigContents; move those into it" }}
  {{- end }}
  {{- $data := dict }}
  {{- range $cloud := .Values.clouds | default (list .Values) }}
    {{- $name := $cloud.name | default "cloud" }}
    {{- $text := include "davit.cloudConfig" $cloud }}
    {{- /* An upgrade that forgot its values must not empty the Secret. */}}
    {{- if and (not $text) (eq "openstack" ($cloud.cloudProvider | default $.Values.cloudProvider)) }}
      {{- fail (printf "%s.conf would be empty; set cloudConfigContents or cloudConfig, or secret.create=false to use your own Secret" $name) }}
    {{- end }}
    {{- $_ := set $data (print $name ".conf") (b64enc $text) }}
  {{- end }}
  {{- toJson $data }}
{{- end }}
