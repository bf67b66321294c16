#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <davit/kube/cache.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>

#include "node_shadow.hpp"
#include "support/kube_bed.hpp"

namespace davit::testing {

/// The real API server with the shipped manifests, and `davit` processes that have only the rights
/// which those give.
class UpdateCluster : public ::testing::Test {
 protected:
  static void SetUpTestSuite();
  static void TearDownTestSuite();
  UpdateCluster();
  void TearDown() override;

  static KubeBed& bed();
  /// Ready, opted in and on version 1.
  void add_node(const std::string& name);
  static void add_pod(const std::string& name, const std::string& node,
                      const std::string& account = "default", const std::string& ns = "default");
  /// Runs the pod "db" there, under the budget "keep-db", which allows no eviction.
  static void block_drain_of(const std::string& node_name);
  static void set_policy(const std::string& spec);
  static void opt_out(const std::string& name);
  /// A kubeconfig for that account of kube-system. `binding` is for `kubectl create token`.
  std::string kubeconfig(const std::string& account, const std::vector<std::string>& binding = {});
  void start_manager();
  void start_agent(const std::string& node);
  /// Runs `davit updates` as the administrator.
  static std::string updates(const std::vector<std::string>& words = {});

  /// What the Node's updater has been asked to do.
  [[nodiscard]] std::string history(const std::string& node) const;
  [[nodiscard]] bool is_down(const std::string& node) const;
  void boot(const std::string& node);
  [[nodiscard]] bool is_complete(const std::string& node) const;
  [[nodiscard]] update::NodeShadow shadow(const std::string& node) const;
  kube::Node node(const std::string& name);
  [[nodiscard]] bool eventually(const std::function<bool()>& condition);

  TempDir files;
  RealTimeLoop loop;
  kube::Cache<update::NodeShadow> shadows;
  EventLoop::Background watching;
  /// Over every state that the server has been in.
  std::ptrdiff_t most_at_once = 0;
  std::unique_ptr<Process> manager;
  std::map<std::string, Process> agents;
};

}  // namespace davit::testing
