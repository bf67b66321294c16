#include "diagnose.hpp"

#include <davit/core/detail/text.hpp>

#include "servers.hpp"

namespace davit::openstack {
namespace {

void add_identity(const Token& token, std::vector<Finding>& findings) {
  findings.push_back({"user", token.user_name});
  findings.push_back({"project", fmt::format("{} ({})", token.project_name, token.scope.project)});
  findings.push_back({"roles", davit::detail::join(token.roles, ", ")});
  findings.push_back({"region", token.scope.region});
  for (const auto service : {Service::compute, Service::network, Service::image, Service::volume}) {
    Finding finding{.subject = fmt::format("{} endpoint", service_name(service))};
    if (token.endpoints.contains(service)) {
      finding.detail = http::printable_url(token.endpoints.at(service));
    } else {
      finding.problem = service == Service::network;
      finding.detail = finding.problem ? "not in the catalog"
                                       : "not in the catalog; only creating servers needs it";
    }
    findings.push_back(std::move(finding));
  }
}

template <class T>
Finding permission_finding(std::string subject, const Result<T>& outcome) {
  return {.subject = std::move(subject),
          .detail = outcome ? "allowed" : outcome.error().message,
          .problem = !outcome};
}

Task<void> check_permissions(Client client, std::vector<Finding>& findings) {
  const Call list_call{.path = {"servers", "detail"}, .query = {{"limit", "1"}}};
  const auto listed = co_await client.fetch(list_call);
  findings.push_back(permission_finding("list servers", listed));

  // With no server to show, this still proves that Nova's own not-found gets through.
  std::string id = "00000000-0000-4000-8000-000000000000";
  if (listed) {
    for (const auto server : listed->root()["servers"].items()) id = server["id"].text();
  }
  const auto shown = co_await get_server(client, id);
  findings.push_back(permission_finding("show a server", shown));

  const Call ports_call{
      .service = Service::network, .path = {"ports"}, .query = {{"device_id", id}}};
  const auto ports = co_await client.fetch(ports_call);
  findings.push_back(permission_finding("list ports", ports));
  co_return ok();
}

}  // namespace

Task<std::vector<Finding>> diagnose_session(std::shared_ptr<Session> session) {
  std::vector<Finding> findings;
  const auto client = co_await Client::begin(session);
  DAVIT_CO_TRY(const auto keystone, identity_endpoint(session->config().auth_url));
  findings.push_back({"identity endpoint", http::printable_url(keystone)});
  if (!client) {
    findings.push_back(permission_finding("log in", client));
    co_return findings;
  }
  add_identity(client->token(), findings);

  const auto minor = co_await client->microversion();
  auto version = permission_finding("compute microversion", minor);
  if (minor) version.detail = *minor > 0 ? fmt::format("2.{}", *minor) : "none offered";
  findings.push_back(std::move(version));
  DAVIT_CO_CHECK(co_await check_permissions(*client, findings));
  co_return findings;
}

}  // namespace davit::openstack
