// The replies of Keystone, Nova, Neutron, Glance and Cinder.
#include <algorithm>

#include <davit/core/json.hpp>
#include <davit/openstack/provider.hpp>

#include "provider_calls.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

constexpr std::string_view empty_project = R"(
@201 /auth/tokens
{"token": {"project": {"id": "p"}, "catalog": [
 {"type": "compute", "endpoints": [{"interface": "public", "url": "https://nova.test/v2.1"}]},
 {"type": "network", "endpoints": [{"interface": "public", "url": "https://neutron.test"}]},
 {"type": "image", "endpoints": [{"interface": "public", "url": "https://glance.test"}]},
 {"type": "volumev3", "endpoints": [{"interface": "public", "url": "https://cinder.test"}]}]}}
@200 GET
{"version": {"version": "2.93"}, "servers": [], "ports": [], "floatingips": [], "volumes": [],
 "images": [{"id": "m", "name": "debian"}], "flavors": [{"id": "f", "name": "small"}],
 "networks": [{"id": "n", "name": "private"}]})";

bool nova_told_of_absence(const ReplyScript& server) {
  return std::ranges::any_of(server.replies_to("GET /servers/vm"), [](const http::Response& reply) {
    return reply.status == 404 && json::Document::parse(reply.body) &&
           reply.body.contains("itemNotFound") && reply.body.contains("vm");
  });
}

bool nova_accepted_creation(const ReplyScript& server) {
  const auto accepted = std::ranges::count_if(server.replies_to("POST \"flavorRef\""),
                                              [](const auto& reply) { return reply.status < 300; });
  require(accepted <= 1, "one call makes one server at most");
  return accepted == 1;
}

Result<openstack::Config> password_config() {
  return openstack::Config{
      .auth_url = "https://keystone.test",
      .auth = openstack::PasswordAuth{.user = {.id = "u"},
                                      .password = Secret(std::string(client_password))}};
}

}  // namespace

bool fuzz_openstack(std::string_view input) {
  Conversation talk(input, empty_project);
  const auto provider = openstack::make_provider(talk.context(), password_config, talk.factory());
  return call_provider(talk, *provider.value(),
                       {.instance_id = "vm",
                        .spec = {.name = "web",
                                 .image = "debian",
                                 .machine_type = "small",
                                 .interfaces = {{.network = "private"}},
                                 .extra_volumes = {{.name = "data", .size_gib = 1}}},
                        .told_of_absence = nova_told_of_absence,
                        .accepted_creation = nova_accepted_creation});
}

}  // namespace davit::fuzz
