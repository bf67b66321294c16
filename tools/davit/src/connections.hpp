#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <davit/kube/client.hpp>

#include "flags.hpp"

namespace davit::command {

/// The flags that say which cloud, and how to call it.
struct CloudFlags {
  std::string provider;
  std::string config_file;
  CloudOptions options;
  std::size_t burst = 10;

  void declare(const Flags& command);
  [[nodiscard]] Result<Cloud> open(const Session& session) const;
};

/// The flags that say which API server, and how to call it.
struct KubeFlags {
  std::string kubeconfig;
  std::string context;
  std::string server;
  kube::ClientOptions options;
  std::size_t burst = 30;
  /// Whom to impersonate, for a command that declares flags for it.
  std::string as_user;
  std::vector<std::string> as_groups;

  void declare(const Flags& command);
  [[nodiscard]] Result<kube::Client> connect(const Session& session) const;
};

}  // namespace davit::command
