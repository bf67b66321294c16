#include <gtest/gtest.h>

#include <davit/testing/conformance.hpp>

#include "provider.hpp"

TEST(Provider, Conforms) {
  const auto make = [](const davit::Context& context) {
    return provider_entry().make({.context = context, .config_file = "test-instances"});
  };
  const auto make_cut_off = [](const davit::Context& context) {
    std::filesystem::create_directories("test-instances");
    std::filesystem::create_directory_symlink("test-instances", "cut-link");
    auto provider = provider_entry().make({.context = context, .config_file = "cut-link"});
    std::filesystem::remove("cut-link");
    return provider;
  };
  // Set `real_time`, `lost_reply` and `long_list` once the provider uses the network.
  davit::testing::expect_conformance({.make = make,
                                      .spec = {.image = "any", .machine_type = "small"},
                                      .capabilities = provider_entry().capabilities,
                                      .outages = {make_cut_off},
                                      .provider_ids = {{"acme:///7", "7"}}});
}
