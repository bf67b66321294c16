# shellcheck shell=bash
# Line coverage, with clang's source-based counters. Source common.sh and beds.sh first.

: "${root:?source common.sh first}"

# coverage_flags PROFILE_DIRECTORY
# The path is compiled in, since the programs that tests start inherit no variables. Each program
# counts straight into one file (%m, %c), so that one that is killed counts too.
coverage_flags() {
  echo "-fprofile-instr-generate=$1/%m%c.profraw -fcoverage-mapping -fprofile-update=atomic" \
    "-mllvm -runtime-counter-relocation -Wno-unused-command-line-argument"
}

# report_coverage BUILD_DIRECTORY SOURCE_DIRECTORY...
report_coverage() {
  local directory=$1 program part programs=()
  shift
  llvm-profdata-19 merge --sparse --failure-mode=all "$directory"/profiles/*.profraw \
    -o "$directory/merged.profdata"
  for program in "$directory"/bin/*; do programs+=(--object "$program"); done
  local data=(--instr-profile "$directory/merged.profdata" "${programs[@]}" --sources "$@")
  llvm-cov-19 report --show-region-summary=false "${data[@]}" >"$directory/files.txt"
  llvm-cov-19 show --format=html --show-instantiations=false --output-dir "$directory/html" \
    "${data[@]}"
  llvm-cov-19 export --summary-only "${data[@]}" >"$directory/summary.json"
  for part; do
    jq -r --arg part "$part/" --arg name "${part##*/}" '
      [.data[0].files[] | select(.filename | startswith($part)).summary.lines]
      | (map(.covered) | add) as $covered | (map(.count) | add) as $all
      | "\($name): \($covered * 1000 / $all | floor / 10)% of lines (\($covered) of \($all))"
    ' "$directory/summary.json"
  done
  say "Each file is in $directory/files.txt, and each line in $directory/html/index.html"
}

# measure_coverage [CTEST ARGUMENT...]
# Reports even if a test fails, and then fails too.
measure_coverage() {
  local directory=$root/build/coverage status=0
  install_packages "${cpack_packages[@]:?}" g++-12 git jq libclang-rt-19-dev llvm-19
  install_beds
  CXX=clang++-19 configure_for_tests coverage "$(coverage_flags "$directory/profiles")"
  ninja -C "$directory" -j "$(job_count)" >&2
  start_openstack
  rm -rf "$directory/profiles" "$directory/html"
  # LDFLAGS is for the projects that tests build against the installed libraries.
  LDFLAGS=-fprofile-instr-generate run_tests coverage "$@" || status=$?
  report_coverage "$directory" "$root/sdk" "$root/providers"
  return "$status"
}
