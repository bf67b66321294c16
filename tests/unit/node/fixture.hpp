#pragma once

#include <string>
#include <vector>

#include <davit/node/controllers.hpp>
#include <davit/node/names.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/instance_builder.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/node_builder.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using fake::Fault;
using fake::Operation;
using kube::Node;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

/// All three Node controllers, as `davit manager` runs them.
class NodeControllers : public ::testing::Test {
 protected:
  /// Throws if it is gone.
  Node stored(const std::string& name) { return server.find<Node>({name}).value(); }
  bool exists(const std::string& name) { return server.find<Node>({name}).has_value(); }

  bool is_initialized(const std::string& name) {
    return !stored(name).has_taint(node::uninitialized_taint);
  }

  std::vector<std::string> addresses_of(const std::string& name) {
    std::vector<std::string> addresses;
    for (const auto& entry : stored(name).status.addresses) addresses.push_back(entry.address);
    return addresses;
  }

  InstanceStatus add_instance(InstanceBuilder instance) {
    return provider.add_instance(instance.of_provider("fake").fields());
  }

  /// An instance with its initialized Node. Gives the instance's id.
  std::string add_member(const std::string& name, bool ready = false) {
    const auto instance = provider.add_instance(name);
    NodeBuilder builder(name);
    if (ready) builder.ready();
    server.add(builder.bound_to(instance).build());
    return instance.identifier().id;
  }

  void set_readiness(const std::string& name, kube::Readiness readiness) {
    server.edit<Node>({name}, [&](Node& node) { node.status.readiness = readiness; });
  }

  void set_state(const std::string& id, InstanceState state) {
    provider.edit_instance(id, [&](InstanceStatus::Fields& fields) { fields.state = state; });
  }

  node::Options options;
  Harness harness{[this](runtime::Manager& manager, const Cloud& cloud) {
    node::add_init_controller(manager, cloud, options);
    node::add_sync_controller(manager, cloud, options);
    node::add_lifecycle_controller(manager, cloud, options);
  }};
  ApiServer& server = harness.server();
  fake::FakeProvider& provider = harness.provider();
};

}  // namespace davit::testing
