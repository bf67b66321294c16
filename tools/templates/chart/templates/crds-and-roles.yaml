{{- /* The CRDs are here, since Helm never upgrades those of a chart's crds folder. An annotation
       keeps them through an uninstall. */}}
{{- $text := .Files.Get "manifests/account.yaml" }}
{{- range include "davit.folders" . | fromJsonArray }}
  {{- range $.Files.Glob (printf "manifests/%s/*" .) }}{{ $text = print $text (toString .) }}{{ end }}
{{- end }}
{{- /* The policy that confines the agents knows them by their account's full name. */}}
{{- $text = replace ":kube-system:davit" (printf ":%s:davit" .Release.Namespace) $text }}
{{- range splitList "\n---\n" $text }}
  {{- $document := fromYaml . }}
  {{- range $document.items | default (list $document) }}
    {{- include "davit.write" (list $ .) }}
  {{- end }}
{{- end }}
