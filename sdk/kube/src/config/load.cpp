#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "kubeconfig.hpp"

namespace davit::kube {
namespace configuration {
namespace {

bool is_present(const std::filesystem::path& path) {
  // A file that cannot be looked at counts, so that reading it says why.
  std::error_code error;
  return exists(path, error) || error;
}

Result<void> read_service_account(const ConfigLocation& location, Config& config) {
  auto host = location.environment.get("KUBERNETES_SERVICE_HOST");
  if (host.contains(':') && !host.starts_with('[')) host = fmt::format("[{}]", host);
  const auto port = location.environment.get("KUBERNETES_SERVICE_PORT");
  if (port.empty()) return fail_at({"KUBERNETES_SERVICE_HOST"}, "set KUBERNETES_SERVICE_PORT too");
  DAVIT_TRY(config.server,
            server_url_of(fmt::format("{}:{}", host, port), {"KUBERNETES_SERVICE_HOST"}));

  const auto& directory = location.service_account_directory;
  config.token_file = directory / "token";
  config.tls.ca_file = directory / "ca.crt";
  DAVIT_TRY(config.tls.ca_bundle, read_text_file(config.tls.ca_file));
  const auto ns = read_text_file(directory / "namespace").value_or("");
  if (const auto name = text::trim(ns); !name.empty()) config.ns = name;
  return ok();
}

Result<void> read_listed_files(std::string_view list, const ConfigLocation& location,
                               Config& config) {
  std::vector<std::filesystem::path> files;
  for (const auto file : text::split(list, ':')) {
    if (!file.empty() && is_present(file)) files.emplace_back(file);
  }
  if (files.empty()) return fail(Code::not_found, "KUBECONFIG: no such file: {}", list);
  return read_kubeconfig(files, location, config);
}

Result<void> read_first_source(const ConfigLocation& location, Config& config) {
  const auto& environment = location.environment;
  if (!location.kubeconfig.empty()) {
    return read_kubeconfig({&location.kubeconfig, 1}, location, config);
  }
  if (const auto list = environment.get("KUBECONFIG"); !list.empty()) {
    return read_listed_files(list, location, config);
  }
  const bool in_pod =
      location.context.empty() && !environment.get("KUBERNETES_SERVICE_HOST").empty();
  const auto token_file = location.service_account_directory / "token";
  if (in_pod && is_present(token_file)) return read_service_account(location, config);

  const std::filesystem::path home = environment.get("HOME");
  if (const auto file = home / ".kube/config"; !home.empty() && is_present(file)) {
    return read_kubeconfig({&file, 1}, location, config);
  }
  if (!location.server.empty() && location.context.empty()) return ok();
  if (in_pod) {
    return fail(Code::not_found, "{} is missing; set automountServiceAccountToken on the pod",
                token_file.string());
  }
  return fail(Code::not_found, "no kubeconfig; name one, set KUBECONFIG or write ~/.kube/config");
}

}  // namespace
}  // namespace configuration

Result<Config> load_config(const ConfigLocation& location) {
  Config config{.proxy = http::ProxyOptions::from(location.environment)};
  const auto read = configuration::read_first_source(location, config);
  if (!read) return fail(kit::with_warnings(read.error(), config.warnings));
  if (location.server.empty()) return config;
  DAVIT_TRY(config.server,
            configuration::server_url_of(location.server, {"the API server's address"}));
  return config;
}

}  // namespace davit::kube
