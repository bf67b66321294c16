#pragma once

#include <map>

#include <davit/balancer/controllers.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>
#include <davit/node/names.hpp>
#include <davit/route/controller.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/node_builder.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using fake::FakeProvider;
using fake::Fault;
using fake::Operation;
using kube::Node;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

/// One manager on two fake clouds, which give the same ids and addresses.
class TwoClouds : public ::testing::Test {
 protected:
  TwoClouds() {
    east.set_scope({"region-1", "east"});
    west.set_scope({"region-1", "west"});
  }

  virtual void add_controllers(runtime::Manager& manager, const Clouds& clouds) = 0;

  [[nodiscard]] Clouds open_clouds(const Context& context) const {
    std::vector<NamedCloud> all;
    all.reserve(flags.size());
    for (const auto& [name, provider] : flags) {
      all.push_back({name, Cloud(context_for_cloud(context, name), provider)});
    }
    return Clouds::make(all).value();
  }

  /// Not even a login is answered.
  static void hang(FakeProvider& cloud) {
    cloud.inject({.kind = Fault::Kind::hang, .times = Fault::always});
    cloud.inject(
        {.operation = Operation::scope, .kind = Fault::Kind::hang, .times = Fault::always});
  }

  Harness harness{[this](runtime::Manager& manager, const Cloud& /*its_own*/) {
                    add_controllers(manager, open_clouds(manager.context()));
                  },
                  {.resources = {machine::machine_resource, machine::cluster_resource}}};
  ApiServer& server = harness.server();
  std::shared_ptr<FakeProvider> shared_east = harness.shared_provider();
  std::shared_ptr<FakeProvider> shared_west =
      std::make_shared<FakeProvider>(harness.simulation().context());
  FakeProvider& east = *shared_east;
  FakeProvider& west = *shared_west;
  /// Read for each new manager.
  std::vector<std::pair<std::string, std::shared_ptr<FakeProvider>>> flags{{"east", shared_east},
                                                                           {"west", shared_west}};
};

}  // namespace davit::testing
