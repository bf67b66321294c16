#include "support/kube_bed.hpp"

#include <cerrno>
#include <iostream>
#include <stdexcept>
#include <system_error>

#include <sys/file.h>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

namespace davit::testing {
namespace {

constexpr std::string_view kube_script = "tests/beds/kube-up.sh";

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

}  // namespace

KubeBed::KubeBed(const std::vector<std::string>& server_arguments) {
  const auto own = Environment::of_process();
  const auto binaries = own.get("DAVIT_KUBE_BIN");
  if (binaries.empty()) {
    throw std::runtime_error(
        "DAVIT_KUBE_BIN is not set: run `tests/beds/kube-up.sh install DIR` and set it to "
        "DIR/tools/bin");
  }
  environment_.variables = {{"PATH", own.get("PATH")},
                            {"HOME", directory_.path().string()},
                            {"KUBE_BIN", binaries},
                            {"KUBE_KEEP_STATE", "1"},
                            {"KUBE_APISERVER_ARGS", text::join(server_arguments, " ")}};
  post_guard();
  start();
}

// The guard is no child of ours, since ctest kills those too when a test times out.
void KubeBed::post_guard() {
  const auto lock = directory_.write("lock", "");
  life_sign_.reset(std::fopen(lock.c_str(), "re"));
  if (!life_sign_ || flock(fileno(life_sign_.get()), LOCK_EX) != 0) {
    throw std::system_error(errno, std::generic_category(), lock.string());
  }
  const auto posted =
      run_to_end({.command = {"/usr/bin/setsid", "--fork", "flock", lock, "sh", "-c",
                              R"([ -d "$2" ] && "$1" stop "$2" && rm -r "$2")", "guard",
                              source_path(kube_script), directory_.path()},
                  .environment = environment_});
  if (posted.exit_code != 0) throw std::runtime_error("setsid: " + posted.output);
}

KubeBed::~KubeBed() {
  try {
    stop();
    // Before the lock goes, so that the guard finds nothing to do.
    std::filesystem::remove_all(directory_.path());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

void KubeBed::stop() { run_script("stop"); }
void KubeBed::start() { run_script("start"); }

void KubeBed::restart() {
  stop();
  start();
}

void KubeBed::forget_history() {
  const auto ports = or_throw(read_file(state() / "ports"));
  const auto endpoint = fmt::format("--endpoints=127.0.0.1:{}", text::split(ports, ' ').at(1));
  const auto etcdctl = [&](std::vector<std::string> command) {
    command.insert(command.begin(), {environment_.get("KUBE_BIN") + "/etcdctl", endpoint});
    auto result = run_to_end(
        {.command = std::move(command), .environment = environment_, .separate_errors = true});
    if (result.exit_code != 0) throw std::runtime_error("etcdctl: " + result.errors);
    return std::move(result.output);
  };
  // The write makes even the latest version a past one.
  const auto written = or_throw(json::Document::parse(etcdctl({"put", "/tick", "", "-w", "json"})));
  etcdctl({"compact", std::to_string(written.root()["header"]["revision"].as_int().value_or(0))});
  // The server's watch cache has a history of its own.
  restart();
}

std::filesystem::path KubeBed::snapshot() {
  auto file = directory_.path() / fmt::format("snapshot-{}.db", ++snapshots_);
  run_script("snapshot", file);
  return file;
}

void KubeBed::restore(const std::filesystem::path& snapshot) {
  stop();
  run_script("restore", snapshot);
  start();
}

std::string KubeBed::server_url() const {
  const auto ports = or_throw(read_file(state() / "ports"));
  return "https://127.0.0.1:" + ports.substr(0, ports.find(' '));
}

std::filesystem::path KubeBed::admin_kubeconfig() const { return state() / "admin.kubeconfig"; }
std::filesystem::path KubeBed::controller_kubeconfig() const {
  return state() / "controller.kubeconfig";
}
std::filesystem::path KubeBed::pki() const { return state() / "pki"; }

kube::Client KubeBed::client(const Context& context, kube::ClientOptions options) const {
  return {context, transport(context), server_url(), options};
}

std::shared_ptr<http::Transport> KubeBed::transport(const Context& context) const {
  http::TransportOptions options;
  options.tls.ca_bundle = or_throw(read_file(pki() / "ca.crt"));
  options.tls.client_certificate = or_throw(read_file(pki() / "admin.crt"));
  options.tls.client_key = Secret(or_throw(read_file(pki() / "admin.key")));
  return or_throw(http::make_transport(context, std::move(options)));
}

std::string KubeBed::kubectl(const std::vector<std::string>& arguments, const std::string& input) {
  auto result = try_kubectl(arguments, input);
  if (result.exit_code != 0) {
    throw std::runtime_error(
        fmt::format("kubectl {}: {}", text::join(arguments, " "), result.errors));
  }
  return std::move(result.output);
}

ProcessResult KubeBed::try_kubectl(const std::vector<std::string>& arguments,
                                   const std::string& input) {
  std::vector<std::string> command{environment_.get("KUBE_BIN") + "/kubectl",
                                   "--kubeconfig=" + admin_kubeconfig().string()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_to_end({.command = std::move(command),
                     .environment = environment_,
                     .input = input,
                     .separate_errors = true});
}

void KubeBed::await_crds() {
  // `kubectl wait` may fail at once on a CRD that has no conditions yet.
  const auto end = std::chrono::steady_clock::now() + Process::patience;
  for (;;) {
    const auto result = try_kubectl({"wait", "--for=condition=Established", "crd", "--all"});
    if (result.exit_code == 0) return;
    if (std::chrono::steady_clock::now() > end) throw std::runtime_error(result.errors);
  }
}

void KubeBed::run_script(const std::string& action, const std::filesystem::path& file) {
  // Longer than the script's own limit, so that it gets to stop what it started.
  constexpr std::chrono::minutes limit(4);
  const auto script = source_path(kube_script).string();
  std::vector<std::string> command{script, action, directory_.path()};
  if (!file.empty()) command.push_back(file);
  const auto result =
      run_to_end({.command = std::move(command), .environment = environment_}, limit);
  if (result.exit_code != 0) {
    throw std::runtime_error(fmt::format("{} {}: {}", script, action, result.output));
  }
}

}  // namespace davit::testing
