# shellcheck shell=bash
# What the scripts in tools/ share. Sourcing it sets `root` to the top of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

readonly build_packages=(
  ca-certificates clang-19 cmake ninja-build libboost1.81-dev libboost-json1.81-dev
  libboost-url1.81-dev libcli11-dev libfmt-dev libgmock-dev libpugixml-dev libsimdjson-dev
  libssl-dev libutfcpp-dev libyaml-cpp-dev prometheus-cpp-dev
)
readonly test_packages=(mold)
# CPack finds a .deb's dependencies with these.
readonly cpack_packages=(dpkg-dev file)
# shellcheck disable=SC2034 # for the scripts that source this
readonly lint_packages=(clang-format-19 clang-tidy-19 clang-tools-19 git jq python3 shellcheck)
readonly newest_packages=(
  cli11 fmt gmock gtest gxx libboost-devel openssl prometheus-cpp pugixml simdjson utfcpp yaml-cpp
  zlib
)

is_debian_12() { grep -qsx VERSION_CODENAME=bookworm /etc/os-release; }

# Its own compiler is GCC 12, which miscompiles coroutines.
if is_debian_12; then export CXX=${CXX:-clang++-19}; fi

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo: $*"
  fi
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! is_debian_12; then
    say "This is not Debian 12, so nothing is installed. Needed are the likes of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=900)
  as_root "${apt[@]}" update >&2
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs conda-forge's newest GCC and libraries into DIRECTORY, unless they are there.
install_newest_toolchain() {
  [[ ! -x $1/bin/g++ ]] || return 0
  command -v micromamba >/dev/null || die "the newest toolchain needs micromamba on the PATH"
  say "Installing the newest GCC and libraries"
  MAMBA_REGISTER_ENVS=false micromamba create -y -q -p "$1" --override-channels -c conda-forge \
    "${newest_packages[@]}" >&2
}

# Configures build/NAME unless that has been done with the same compiler and options.
configure() {
  local directory=$root/build/$1
  shift
  local options="${CXX:-} $*"
  [[ -f $directory/build.ninja && $(cat "$directory/options" 2>/dev/null) == "$options" ]] && return
  cmake --fresh -S "$root" -B "$directory" -G Ninja --log-level=WARNING "$@" >&2
  echo "$options" >"$directory/options"
}

# configure_for_tests NAME COMPILER_FLAGS [OPTION...]
configure_for_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  configure "$1" -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_CXX_FLAGS_DEBUG=$2" \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold -DDAVIT_WERROR=ON -DDAVIT_PRECOMPILE=ON "${@:3}"
}

# One job a core, but no more than the memory bears: a job may take 2 GiB.
job_count() {
  local cores fitting
  cores=$(nproc)
  fitting=$(awk '/^MemAvailable/ { print int($2 / 2097152) }' /proc/meminfo)
  echo $((fitting < 1 ? 1 : fitting < cores ? fitting : cores))
}

# build NAME [TARGET...]
build() {
  local preset=$1
  local optimised=(-DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG")
  shift
  case $preset in
    release)
      install_packages "${build_packages[@]}" "${cpack_packages[@]}"
      configure release "${optimised[@]}" -DDAVIT_BUILD_TESTS=OFF -DDAVIT_BUILD_MOCKS=ON
      ;;
    bench)
      install_packages "${build_packages[@]}" "${test_packages[@]}"
      configure bench "${optimised[@]}"
      ;;
    dev)
      configure_for_tests dev -g1
      ;;
    sanitize)
      install_packages "${cpack_packages[@]}" g++-12 git libclang-rt-19-dev llvm-19
      configure_for_tests sanitize -g1 -DDAVIT_SANITIZERS=address,undefined
      ;;
    threads)
      install_packages libclang-rt-19-dev
      configure_for_tests threads -g1 -DDAVIT_SANITIZERS=thread
      ;;
    newest)
      local toolchain=$root/build/newest-toolchain
      install_packages ca-certificates
      install_newest_toolchain "$toolchain"
      CXX=$toolchain/bin/g++ configure_for_tests newest -g0 -DCMAKE_PREFIX_PATH="$toolchain" \
        "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/"
      ;;
    fuzz)
      install_packages libclang-rt-19-dev llvm-19
      CXX=clang++-19 configure_for_tests fuzz "-O1 -g1 -D_GLIBCXX_ASSERTIONS" \
        -DDAVIT_SANITIZERS=fuzzer-no-link,address,undefined
      ;;
    *) die "unknown build '$preset'; expected release, bench, dev, sanitize, threads, newest or fuzz" ;;
  esac
  ninja -C "$root/build/$preset" -j "$(job_count)" "$@" >&2
}

# run_tests NAME [CTEST ARGUMENT...]
run_tests() {
  # One more than there are cores, since the tests on real servers mostly wait.
  ctest --test-dir "$root/build/$1" --parallel "$(($(nproc) + 1))" --output-on-failure \
    --no-tests=error "${@:2}"
}

# From LOG, which ctest's --output-log wrote: the failed assertions, and the failed tests' names.
show_failed_tests() {
  awk '/\*\*\*(Failed|Timeout|Exception|Not Run)|: Failure$|Sanitizer:|runtime error:|^FAILED/ { left = 10 }
       / (Passed|Start) +[0-9]/ { left = 0 }
       left-- > 0 && shown++ < 40 { print substr($0, 1, 600) }' "$1"
  sed -n '/^The following tests FAILED/,$p' "$1" | sed 20q
}
