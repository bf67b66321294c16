# shellcheck shell=bash
# What the scripts in tools/ share. Sourcing it sets `root` to the top of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

readonly build_packages=(
  ca-certificates cmake g++ ninja-build libboost1.81-dev libboost-json1.81-dev
  libboost-url1.81-dev libcli11-dev libfmt-dev libpugixml-dev libsimdjson-dev libssl-dev
  libyaml-cpp-dev prometheus-cpp-dev
)
readonly test_packages=(libgmock-dev libgtest-dev)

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
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed. Needed are: $*"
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

# Configures build/NAME unless that has been done with the same options.
configure() {
  local directory=$root/build/$1
  shift
  [[ -f $directory/build.ninja && $(cat "$directory/options" 2>/dev/null) == "$*" ]] && return
  cmake -S "$root" -B "$directory" -G Ninja --log-level=WARNING "$@" >&2
  echo "$*" >"$directory/options"
}

# One job a core, but no more than the memory bears: a job may take 2 GiB.
job_count() {
  local cores fitting
  cores=$(nproc)
  fitting=$(awk '/^MemAvailable/ { print int($2 / 2097152) }' /proc/meminfo)
  echo $((fitting < 1 ? 1 : fitting < cores ? fitting : cores))
}

# Each library as one translation unit, which builds several times faster from scratch.
readonly unity_options=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)

# build release|bench|dev|threads|fuzz [TARGET...]
build() {
  local preset=$1
  shift
  case $preset in
    release)
      install_packages "${build_packages[@]}"
      configure release "${unity_options[@]}" -DCMAKE_BUILD_TYPE=Release \
        -DDAVIT_BUILD_TESTS=OFF
      ;;
    bench)
      install_packages "${build_packages[@]}" "${test_packages[@]}"
      configure bench "${unity_options[@]}" -DCMAKE_BUILD_TYPE=Release
      ;;
    dev)
      install_packages "${build_packages[@]}" "${test_packages[@]}" dpkg-dev file git mold
      configure dev "${unity_options[@]}" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
        -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold -DDAVIT_WERROR=ON \
        -DDAVIT_SANITIZERS=address,undefined
      ;;
    threads)
      install_packages "${build_packages[@]}" "${test_packages[@]}"
      configure threads "${unity_options[@]}" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
        -DDAVIT_SANITIZERS=thread
      ;;
    fuzz)
      install_packages "${build_packages[@]}" "${test_packages[@]}" clang-19 libclang-rt-19-dev \
        llvm-19
      configure fuzz "${unity_options[@]}" -DCMAKE_CXX_COMPILER=clang++-19 \
        -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_CXX_FLAGS_DEBUG=-O1 -g1 -D_GLIBCXX_ASSERTIONS" \
        -DDAVIT_SANITIZERS=fuzzer-no-link,address,undefined
      ;;
    *) die "unknown build '$preset'; expected release, bench, dev, threads or fuzz" ;;
  esac
  ninja -C "$root/build/$preset" -j "$(job_count)" "$@" >&2
}
