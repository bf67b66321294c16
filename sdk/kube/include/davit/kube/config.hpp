#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <davit/core/environment.hpp>
#include <davit/core/json.hpp>
#include <davit/core/secret.hpp>
#include <davit/kube/client.hpp>

namespace davit::kube {

/// A program that prints credentials.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> arguments;
  /// All that the program sees: the process's variables and the kubeconfig's.
  Environment environment;
  std::string install_hint;
  bool provide_cluster_info = false;
  /// The cluster's `client.authentication.k8s.io/exec` extension, passed on with its information.
  json::Value cluster_config;
};

/// How to reach an API server, and as whom.
struct Config {
  std::string server;
  /// The context's namespace, or the pod's; else "default".
  std::string ns = "default";
  http::TlsOptions tls;
  http::ProxyOptions proxy;
  Secret token;
  /// Wins over `token`. It is read again each minute and after a 401.
  std::filesystem::path token_file;
  /// Runs only if there is no token, token file or client certificate.
  std::optional<ExecPlugin> exec;
  /// `Impersonate-*` headers, sent with every request.
  http::Headers impersonation;
  /// Each names the file and line, such as that of an unknown key.
  std::vector<std::string> warnings;
  /// For basic authentication, which a proxy before the API server may ask for. A token wins.
  std::string username;
  Secret password;
};

struct ConfigLocation {
  /// If empty: the files of `KUBECONFIG`, else the pod's service account, else `~/.kube/config`.
  std::filesystem::path kubeconfig;
  /// Overrides `current-context`.
  std::string context;
  /// Overrides the server's URL, as `--master` does.
  std::string server;
  Environment environment;
  std::filesystem::path service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// An error names the file, the line and the cause, and never a secret.
Result<Config> load_config(const ConfigLocation& location);

/// A client that presents the configured credentials, over TLS only. It sends no request yet.
/// After a 401 it renews a token file's or a plugin's credentials, and repeats the request once if
/// they have changed.
Result<Client> connect(Context context, Config config, ClientOptions options = {},
                       http::TransportFactory make_transport = http::make_transport);

}  // namespace davit::kube
