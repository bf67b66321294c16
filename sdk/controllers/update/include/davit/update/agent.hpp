#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <davit/kube/client.hpp>
#include <davit/update/updater.hpp>

namespace davit::update {

struct AgentOptions {
  std::string node_name;
  /// Between checks for a new version.
  Duration check_period = std::chrono::minutes(2);
  /// Between calls while a reboot or good health is awaited.
  Duration poll_period = std::chrono::seconds(5);
  Duration stage_timeout = std::chrono::minutes(30);
  /// For each other call of the updater.
  Duration call_timeout = std::chrono::minutes(2);
};

/// Does on one Node what its NodeShadow's spec asks, and writes that shadow's status and nothing
/// else. It reads its Node, and reboots only while that is cordoned. With a client in dry-run mode
/// it calls only `Updater::check`.
class Agent {
 public:
  /// Throws std::invalid_argument for a duration that is not positive.
  Agent(kube::Client client, std::shared_ptr<Updater> updater, AgentOptions options);

  /// Runs until it is cancelled. The task does not refer to this object.
  [[nodiscard]] Task<void> run() const;
  /// The reason, while it cannot watch its shadow.
  [[nodiscard]] Result<void> health() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace davit::update
