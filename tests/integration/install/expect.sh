# shellcheck shell=bash
# What the scripts of this folder share.

fail() {
  echo "FAILED at ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}: $*" >&2
  exit 1
}

# expect WANTED COMMAND...: the command prints just that.
expect() {
  local got
  got=$("${@:2}") || fail "${*:2}"
  [[ $got == "$1" ]] || fail "${*:2}"$'\n'"$(diff <(echo "$1") <(echo "$got"))"
}

# eventually WANTED COMMAND...
eventually() {
  local deadline=$((SECONDS + 180))
  until [[ $("${@:2}" 2>/dev/null) == "$1" ]] || ((SECONDS > deadline)); do sleep 0.5; done
  expect "$@"
}
