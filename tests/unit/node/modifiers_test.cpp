#include "modifiers.hpp"

#include <random>

#include "fixture.hpp"

namespace davit::testing {
namespace {

/// Draws from few values, so that Nodes and instances often agree in part.
class RandomCase {
 public:
  explicit RandomCase(unsigned seed) : random_(seed) {}

  InstanceStatus instance() {
    auto fields = InstanceBuilder(pick({"vm-1", "vm-2"}))
                      .of_type(pick({"", "small", "4 vCPU"}))
                      .in_zone(pick({"", "a", "-b c-"}))
                      .label(pick({"rack", "k8s.io/x", "bad key"}), pick({"1", "a b"}))
                      .fields();
    for (auto count = random_() % 5; count > 0; --count) {
      fields.addresses.push_back(
          {.type = coin() ? AddressType::internal_ip : AddressType::external_ip,
           .address = ip(),
           .network = pick({"a", "b"})});
    }
    if (coin()) fields.addresses.push_back({.type = AddressType::hostname, .address = "cloud"});
    return InstanceStatus::make(fields).value();
  }

  Node node() {
    NodeBuilder builder("web");
    builder.provider_id(pick({"", "", "mock:///vm-1", "metal://r2/7"}));
    if (coin()) builder.uninitialized();
    if (coin()) builder.taint("other");
    if (coin()) builder.label(pick({"rack", node::zone_label}), "old");
    if (coin())
      builder.annotation(node::provided_ip_annotation, pick({ip(), "::", "10.0.0.1,fd00::1"}));
    for (auto count = random_() % 4; count > 0; --count) {
      const auto type = pick({"InternalIP", "ExternalIP", "Hostname"});
      builder.address(type, type == "Hostname" ? pick({"web", "cloud"}) : ip());
    }
    return builder.build();
  }

  AddressPreference preference() {
    AddressPreference chosen{.primary_network = pick({"", "", "b"})};
    if (coin()) chosen.cidr_order = {Cidr::parse("fd00::/8").value()};
    return chosen;
  }

 private:
  bool coin() { return random_() % 2 == 0; }
  std::string ip() { return pick({"10.0.0.1", "10.0.0.2", "fd00::1", "192.0.2.1"}); }
  std::string pick(const std::vector<std::string_view>& values) {
    return std::string(values[random_() % values.size()]);
  }

  std::mt19937 random_;
};

TEST(NodeModifiers, EachAppliedTwiceEqualsItAppliedOnce) {
  const node::Options options;
  Simulation simulation;
  const Cloud cloud(simulation.context(),
                    std::make_shared<fake::FakeProvider>(simulation.context()));
  int changes = 0;
  for (unsigned seed = 0; seed < 1200; ++seed) {
    RandomCase drawn(seed);
    const auto instance = drawn.instance();
    auto writes = node::initialization(cloud, instance, options);
    writes.push_back({.modifiers = {node::set_addresses(instance, drawn.preference())}});
    for (const auto& write : node::synchronization(cloud, instance, options)) {
      writes.push_back(write);
    }
    const auto original = drawn.node();
    for (const auto& write : writes) {
      for (const auto& modifier : write.modifiers) {
        auto once = original;
        if (!modifier(once)) {
          ASSERT_EQ(once, original) << "a modifier that failed made a change; seed " << seed;
          continue;
        }
        auto twice = once;
        ASSERT_THAT(modifier(twice), IsOk()) << "seed " << seed;
        ASSERT_EQ(twice, once) << "seed " << seed;
        if (once != original) ++changes;
      }
    }
  }
  EXPECT_GT(changes, 5000) << "the cases are too tame to show anything";
}

}  // namespace
}  // namespace davit::testing
