#include <gtest/gtest.h>

#include <davit/testing/conformance.hpp>

#include "provider.hpp"

TEST(Provider, Conforms) {
  const auto make = [](const davit::Context& context) {
    return provider_entry().make({.context = context, .config_file = "test-instances"});
  };
  // Set `real_time` once the provider uses the network.
  davit::testing::expect_conformance({.make = make,
                                      .spec = {.image = "any", .machine_type = "small"},
                                      .capabilities = provider_entry().capabilities});
}
