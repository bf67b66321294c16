#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/kube/api.hpp>
#include <davit/node/names.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/node_builder.hpp>

#include "support/davit_program.hpp"

namespace davit::testing {

using namespace std::chrono_literals;
using kube::Node;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

/// The real `davit` on a real API server, under the shipped RBAC alone.
class OnRealKubernetes : public ::testing::Test {
 protected:
  static KubeBed& bed() {
    static KubeBed shared;
    return shared;
  }

  OnRealKubernetes() {
    bed().kubectl({"delete", "nodes,leases,events", "--all", "--all-namespaces", "--wait=false"});
    apply_manifests(bed(), {"rbac"});
    kubeconfig = account_kubeconfig(bed(), files);
  }

  /// Later flags override these.
  [[nodiscard]] ProcessOptions command(const std::string& name, const Words& flags) const {
    Words words{name, "--cloud-provider=openstack", "--cloud-config=" + cloud_config,
                "--kubeconfig=" + kubeconfig, "--secure-port=0"};
    words.insert(words.end(), flags.begin(), flags.end());
    return davit_command(words);
  }

  void add(const NodeBuilder& node) { ASSERT_THAT(loop.run(nodes.create(node.build())), IsOk()); }
  Result<Node> get(const std::string& name) { return loop.run(nodes.get({name})); }

  /// Asks ten times a second, so as not to take the processor from what is awaited.
  bool eventually(const std::function<bool()>& condition) {
    auto next_look = loop.clock().now();
    return loop.run_until(
        [&] {
          if (loop.clock().now() < next_look) return false;
          const bool holds = condition();
          next_look = loop.clock().after(100ms);
          return holds;
        },
        Process::patience);
  }

  bool prints(const Process& process, std::string_view text) {
    return eventually([&] { return process.output().contains(text); });
  }

  bool becomes(const std::string& name, const ::testing::Matcher<Result<Node>>& matcher) {
    return eventually([&] { return matcher.Matches(get(name)); });
  }

  bool becomes_initialized(const std::string& name) {
    return becomes(name, IsOkAnd(Not(HasTaint(node::uninitialized_taint))));
  }

  /// The exit status, or -1.
  int status_of(Process& process) {
    if (!eventually([&] { return process.exit_code().has_value(); })) return -1;
    return process.exit_code().value_or(-1);
  }

  RealTimeLoop loop;
  TempDir files;
  kube::Api<Node> nodes{bed().client(loop.context())};
  std::string kubeconfig;
  std::string cloud_config;
};

}  // namespace davit::testing
