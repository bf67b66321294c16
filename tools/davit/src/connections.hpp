#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/client.hpp>

#include "flags.hpp"

namespace davit::command {

/// The flags that say which clouds, and how to call each.
struct CloudFlags {
  struct Choice {
    std::string name;
    std::string provider;
    std::string config_file;
  };

  /// From `--cloud-provider` and `--cloud-config`.
  Choice unnamed;
  /// From `--cloud`.
  std::vector<Choice> named;
  CloudOptions options;
  std::size_t burst = 10;

  void declare(const Flags& command);
  [[nodiscard]] Result<Clouds> open_all(const Session& session) const;
  /// For a command that takes one cloud.
  [[nodiscard]] Result<Cloud> open(const Session& session) const;
  /// Fails if there are several.
  [[nodiscard]] Result<void> require_one() const;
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
