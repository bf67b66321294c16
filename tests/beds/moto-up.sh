#!/usr/bin/env bash
# Installs moto, an independent emulator of EC2 and STS. Each test program starts its own server.
set -euo pipefail

readonly MOTO_VERSION=5.1.22

usage() {
  cat >&2 <<'USAGE'
usage: moto-up.sh install DIR   install the pinned moto into DIR/tools

The tests then need DAVIT_MOTO_BIN=DIR/tools/bin.
USAGE
  exit 2
}

die() {
  echo "moto-up: $*" >&2
  exit 1
}

[[ $# == 2 && $1 == install && -n $2 ]] || usage
dir=$(realpath -m -- "$2")
tools=$dir/tools

if ! compgen -G "$tools/conda-meta/moto-$MOTO_VERSION-*.json" >/dev/null; then
  command -v micromamba >/dev/null || die "install needs micromamba on the PATH"
  mkdir -p "$dir"
  MAMBA_REGISTER_ENVS=false CONDA_PKGS_DIRS=$dir/pkgs \
    micromamba create -y -q -p "$tools" --override-channels -c conda-forge \
    "moto==$MOTO_VERSION" flask flask-cors ||
    die "micromamba could not install from conda-forge; can it be reached?"
fi
[[ -x $tools/bin/moto_server ]] || die "$tools/bin/moto_server is missing: remove $tools and retry"
echo "installed: export DAVIT_MOTO_BIN=$tools/bin"
