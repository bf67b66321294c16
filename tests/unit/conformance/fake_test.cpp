#include <gmock/gmock.h>

#include <davit/fake/provider.hpp>
#include <davit/testing/conformance.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

TEST(FakeProvider, Conforms) {
  expect_conformance({
      .make = [](const Context& context) { return std::make_shared<fake::FakeProvider>(context); },
      .spec = {.image = "linux", .machine_type = "small"},
  });
}

TEST(FakeProvider, ConformsWhenSlowThrottledAndEventuallyConsistent) {
  expect_conformance({
      .make =
          [](const Context& context) {
            auto provider = std::make_shared<fake::FakeProvider>(context);
            provider->behaviour() = {.latency = 100ms,
                                     .lag = 10s,
                                     .boot_time = 30s,
                                     .deletion_time = 20s,
                                     .calls_per_second = 5,
                                     .balancer_time = 15s};
            return provider;
          },
      .spec = {.image = "linux",
               .machine_type = "small",
               .zone = "zone-b",
               .interfaces = {{.network = "front"}, {.network = "back"}}},
      .capabilities = fake::provider_entry().capabilities,
      .outages = {[](const Context& context) {
        auto provider = std::make_shared<fake::FakeProvider>(context);
        provider->inject({.times = fake::Fault::always});
        return provider;
      }},
      .name_ending = "2.*[x",
      .route_destination = "10.244.200.0/24",
  });
}

}  // namespace
}  // namespace davit::testing
