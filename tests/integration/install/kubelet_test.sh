#!/usr/bin/env bash
# kubelet_test.sh DAVIT
# Makes the image of that program, and runs kubelet_story.sh with it under a real kubelet.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=tools/shell/common.sh
source "$here/../../../tools/shell/common.sh"
: "${DAVIT_NODE_BED:?run tools/test --all, or tests/beds/node-run.sh install}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$root/tools/image" --program "$1" "$work/image.tar"
as_root "$root/tests/beds/node-run.sh" run "$DAVIT_NODE_BED" \
  "$here"/{kubelet_story.sh,expect.sh,deployment-0.1.yaml} "$work/image.tar"
