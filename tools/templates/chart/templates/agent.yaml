{{- if (.Values.agent).enabled }}
  {{- $values := .Values.agent }}
  {{- if not (include "davit.folders" . | fromJsonArray | has "updates") }}
    {{- fail "agent.enabled needs node-update among enabledControllers" }}
  {{- end }}
  {{- $daemonSet := .Files.Get "manifests/agent-daemonset.yaml" | fromYaml }}
  {{- $agent := first $daemonSet.spec.template.spec.containers }}
  {{- include "davit.workload" (list . $daemonSet) }}
  {{- with $values.updater }}
    {{- /* The updater's path is the last argument of nsenter. */}}
    {{- $_ := set $agent "args" (append (initial $agent.args) (print "--updater-arg=" (include "davit.literal" .))) }}
  {{- end }}
  {{- include "davit.append" (list $agent (dict "args" $values.extraArgs "env" $values.extraEnv)) }}
  {{- include "davit.replace" (list $agent (pick $values "resources")) }}
  {{- include "davit.write" (list . $daemonSet) }}
{{- end }}
