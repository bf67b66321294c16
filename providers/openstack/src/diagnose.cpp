#include <davit/core/text.hpp>

#include "balancer/capability.hpp"
#include "servers.hpp"

namespace davit::openstack {
namespace {

void add_identity(const Token& token, std::vector<Finding>& findings) {
  findings.push_back({"user", token.user_name});
  findings.push_back({"project", fmt::format("{} ({})", token.project_name, token.scope.project)});
  findings.push_back({"roles", text::join(token.roles, ", ")});
  findings.push_back({"region", token.warning.empty() ? token.scope.region : token.warning});
  for (const auto service : catalog_services) {
    Finding finding{.subject = fmt::format("{} endpoint", service_name(service))};
    if (token.endpoints.contains(service)) {
      finding.detail = http::printable_url(token.endpoints.at(service));
    } else if (is_only_for_load_balancers(service)) {
      finding.detail = "not in the catalog; only load balancers need it";
    } else {
      finding.problem = service == Service::network;
      finding.detail = finding.problem ? "not in the catalog"
                                       : "not in the catalog; only creating servers needs it";
    }
    findings.push_back(std::move(finding));
  }
}

/// A cancellation ends the diagnosis, so that its error can name the silent service.
template <class T>
Result<void> add_permission(std::vector<Finding>& findings, std::string subject,
                            const Result<T>& outcome) {
  if (!outcome && outcome.error().code == Code::cancelled) return fail(outcome.error());
  findings.push_back({std::move(subject), outcome ? "allowed" : outcome.error().message, !outcome});
  return ok();
}

Task<void> check_network_names(Client client, std::vector<Finding>& findings) {
  const auto& networking = client.config().networking;
  std::vector<std::string> names;
  const ItemVisitor keep = [&](json::View network) { names.push_back(network["name"].text()); };
  const auto listed = co_await client.list(neutron({"networks"}, {{"fields", "name"}}), keep);
  DAVIT_CO_CHECK(add_permission(findings, "list networks", listed));
  if (!listed) co_return ok();

  constexpr std::size_t longest_list = 300;
  const auto known = text::abbreviate(text::join(names, ", "), longest_list);
  for (const auto& [key, wanted] :
       {std::pair("public-network-name", networking.public_networks),
        std::pair("internal-network-name", networking.internal_networks)}) {
    for (const auto& name : wanted) {
      const bool missing = !is_among(names, name);
      findings.push_back(
          {key,
           missing ? fmt::format("no network is named '{}'; there are: {}", name, known) : name,
           missing});
    }
  }
  const auto is_internal = [&](const auto& name) { return gives_internal_ip(networking, name); };
  if (!networking.public_networks.empty() && std::ranges::none_of(names, is_internal)) {
    findings.push_back({"public-network-name", "leaves no network to give an InternalIP", true});
  }
  co_return ok();
}

/// Not every server is a Node, so a few without an InternalIP are no problem.
Task<void> check_servers_have_internal_ips(Client client, std::vector<Finding>& findings) {
  const auto& networking = client.config().networking;
  const ServerPredicate has_address = [](const auto& server) { return !server.addresses.empty(); };
  const auto servers = co_await list_servers(client, {.keep = has_address});
  if (!servers || servers->empty()) co_return ok();
  std::size_t only_public = 0;
  bool any_internal = false;
  for (const auto& server : *servers) {
    bool all_public = true;
    for (const auto& address : server.addresses) {
      all_public = all_public && is_among(networking.public_networks, address.network);
      any_internal = any_internal || gives_internal_ip(networking, address.network);
    }
    if (all_public) ++only_public;
  }
  if (only_public * 2 > servers->size()) {
    findings.push_back({"public-network-name",
                        fmt::format("names the only network of {} of {} servers, so they have no "
                                    "InternalIP",
                                    only_public, servers->size()),
                        true});
  } else if (!any_internal) {
    findings.push_back({"internal-network-name",
                        "names no network of any server, so none has an InternalIP", true});
  }
  co_return ok();
}

Task<void> check_services(Client client, std::vector<Finding>& findings) {
  const auto minor = co_await client.microversion();
  DAVIT_CO_CHECK(add_permission(findings, "compute microversion", minor));
  if (minor) findings.back().detail = *minor > 0 ? fmt::format("2.{}", *minor) : "none offered";
  const auto listed =
      co_await client.fetch({.path = {"servers", "detail"}, .query = {{"limit", "1"}}});
  DAVIT_CO_CHECK(add_permission(findings, "list servers", listed));

  // With no server to show, this still proves that Nova's own not-found gets through.
  const auto servers = (listed ? listed->root()["servers"] : json::View()).items();
  const auto id =
      servers.empty() ? "00000000-0000-4000-8000-000000000000" : servers[0]["id"].text();
  DAVIT_CO_CHECK(add_permission(findings, "show a server", co_await get_server(client, id)));
  const auto ports = co_await client.fetch(neutron({"ports"}, {{"device_id", id}}));
  DAVIT_CO_CHECK(add_permission(findings, "list ports", ports));

  DAVIT_CO_CHECK(co_await balancer::add_findings(client, findings));

  const auto& networking = client.config().networking;
  if (networking.public_networks.empty() && networking.internal_networks.empty()) co_return ok();
  DAVIT_CO_CHECK(co_await check_network_names(client, findings));
  co_return co_await check_servers_have_internal_ips(client, findings);
}

}  // namespace

Task<std::vector<Finding>> diagnose_session(std::shared_ptr<Session> session) {
  std::vector<Finding> findings;
  const auto client = co_await Client::begin(session);
  DAVIT_CO_TRY(const auto keystone, identity_endpoint(session->config().auth_url));
  findings.push_back({"identity endpoint", http::printable_url(keystone)});
  if (!client) {
    findings.push_back({"log in", client.error().message, true});
    co_return findings;
  }
  add_identity(client->token(), findings);

  const auto checked = co_await check_services(*client, findings);
  if (!checked) co_return fail(client->with_awaited_services(checked.error()));
  co_return findings;
}

}  // namespace davit::openstack
