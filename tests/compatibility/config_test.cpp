#include <gmock/gmock.h>

#include <davit/fake/provider.hpp>
#include <davit/kube/config.hpp>
#include <davit/openstack/config.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "releases.hpp"

namespace davit::testing {
namespace {

// Users write these files, so these samples alone are not the product's output.

TEST(ReleasedConfig, CloudConf) {
  for (const auto& file : released("config/cloud.conf")) {
    const auto loaded = openstack::load_config(file, Environment());
    ASSERT_THAT(loaded, IsOk());
    EXPECT_THAT(loaded->warnings, ::testing::IsEmpty());
    const openstack::Config expected{
        .auth_url = "https://keystone.example.com:5000/v3",
        .auth = openstack::PasswordAuth{.user = {.name = "davit", .domain = {.name = "Users"}},
                                        .password = Secret("owl#7;\"fig\"")},
        .project = {.name = "0123", .domain = {.id = "default"}},
        .region = "RegionOne",
        .interface = "internal",
        .networking = {.public_networks = {"public", "edge"},
                       .internal_networks = {"private"},
                       .address_sort_order = {Cidr::parse("10.1.0.0/16").value()},
                       .ipv6_disabled = true},
        .tls = {.skip_verification = true},
        .load_balancer = {.keys = {{"enabled", "true"}}}};
    EXPECT_EQ(loaded->config, expected);
  }
}

TEST(ReleasedConfig, CloudsYaml) {
  for (const auto& file : released("config/clouds.yaml")) {
    const auto loaded = openstack::load_config(file, {.variables = {{"OS_CLOUD", "prod"}}});
    ASSERT_THAT(loaded, IsOk());
    EXPECT_THAT(loaded->warnings, ::testing::IsEmpty());
    const openstack::Config expected{
        .auth_url = "https://keystone.example.com:5000/v3",
        .auth = openstack::ApplicationCredentialAuth{.id = "4f1c", .secret = Secret("1e3")},
        .region = "RegionTwo",
        .interface = "internal"};
    EXPECT_EQ(loaded->config, expected);
  }
}

TEST(ReleasedConfig, LoadBalancersAndRoutes) {
  for (const auto& file : released("config/load-balancers.conf")) {
    const auto loaded = openstack::load_config(file, Environment());
    ASSERT_THAT(loaded, IsOk());
    EXPECT_THAT(loaded->warnings, ::testing::IsEmpty());
    EXPECT_EQ(loaded->config.router_id, "e5cab1fd");
    const auto& settings = loaded->config.load_balancer;
    EXPECT_EQ(settings.fault, "");
    // The sample has these sections last, with their keys sorted.
    const auto text = read_text_file(file).value();
    std::string written = "[LoadBalancer]\n";
    const auto write = [&](const auto& keys) {
      for (const auto& [key, value] : keys) written += fmt::format("{}={}\n", key, value);
    };
    write(settings.keys);
    for (const auto& [name, keys] : settings.classes) {
      written += fmt::format("[LoadBalancerClass \"{}\"]\n", name);
      write(keys);
    }
    EXPECT_EQ(written, text.substr(text.find("[LoadBalancer]")));
  }
}

TEST(ReleasedConfig, KeysForOneService) {
  for (const auto& file : released("config/endpoints.yaml")) {
    const auto loaded = openstack::load_config(file, {.variables = {{"OS_CLOUD", "prod"}}});
    ASSERT_THAT(loaded, IsOk());
    EXPECT_THAT(loaded->warnings, ::testing::IsEmpty());
    const openstack::Config expected{
        .auth_url = "https://keystone.example.com:5000/v3",
        .auth = openstack::TokenAuth{.token = Secret("sample-token")},
        .endpoints = {{"network", {.url = "https://neutron.example.com"}},
                      {"volume", {.interfaces = {"internal"}, .region = "RegionTwo"}}}};
    EXPECT_EQ(loaded->config, expected);
  }
}

TEST(ReleasedConfig, Kubeconfig) {
  for (const auto& file : released("config/kubeconfig")) {
    const auto config = kube::load_config({.kubeconfig = file});
    ASSERT_THAT(config, IsOk());
    EXPECT_THAT(config->warnings, ::testing::IsEmpty());
    EXPECT_EQ(config->server, "https://api.example.com:6443");
    EXPECT_EQ(config->ns, "kube-system");
    EXPECT_EQ(config->tls.server_name, "kubernetes");
    EXPECT_EQ(config->token, Secret("sample-token"));

    const auto by_plugin = kube::load_config({.kubeconfig = file, .context = "plugin"});
    ASSERT_THAT(by_plugin, IsOk());
    const auto plugin = by_plugin->exec.value_or(kube::ExecPlugin());
    EXPECT_EQ(plugin.command, "get-token");
    EXPECT_THAT(plugin.arguments, ::testing::ElementsAre("--cluster", "prod"));
    EXPECT_EQ(plugin.environment.get("PROFILE"), "davit");
  }
}

TEST(ReleasedConfig, FakeInstances) {
  for (const auto& file : released("config/fake-instances")) {
    Simulation sim;
    const auto provider =
        fake::provider_entry().make({.context = sim.context(), .config_file = file});
    ASSERT_THAT(provider, IsOk());
    EXPECT_THAT(sim.run((*provider)->list(InstanceFilter())),
                IsOkAnd(::testing::ElementsAre(::testing::Property(&InstanceStatus::name, "web"),
                                               ::testing::Property(&InstanceStatus::name, "db"))));
  }
}

}  // namespace
}  // namespace davit::testing
