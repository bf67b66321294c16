#include "api.hpp"

#include <algorithm>
#include <array>

#include "cinder.hpp"
#include "neutron.hpp"
#include "nova.hpp"
#include "octavia.hpp"

namespace davit::testing::fake_openstack {
namespace {

constexpr std::size_t longest_url = 8192;

struct Endpoint {
  std::string_view prefix;
  Service service;
  /// In paths, and in the version document.
  std::string_view version;
  std::string_view version_id;
  /// The status that goes with the list of versions.
  int discovery_status;
};

constexpr auto endpoints = std::to_array<Endpoint>({
    {"identity", Service::identity, "v3", "v3.14", 300},
    {"compute", Service::compute, "v2.1", "v2.1", 200},
    {"network", Service::network, "v2.0", "v2.0", 200},
    {"image", Service::image, "v2", "v2.15", 300},
    {"volume", Service::volume, "v3", "v3.0", 300},
    {"load-balancer", Service::load_balancer, "v2", "v2.0", 200},
    {"key-manager", Service::key_manager, "v1", "v1", 300},
});

Response describe_versions(const Store& store, const Endpoint& endpoint, std::string_view origin,
                           bool all) {
  if (endpoint.service == Service::load_balancer) return describe_octavia_versions(store, origin);
  json::Object version{
      {"id", endpoint.version_id},
      {"status", endpoint.service == Service::identity ? "stable" : "CURRENT"},
      {"links",
       array_of({{"rel", "self"},
                 {"href", fmt::format("{}/{}/{}/", origin, endpoint.prefix, endpoint.version)}})}};
  if (endpoint.service == Service::compute) {
    version["min_version"] = "2.1";
    version["version"] = fmt::format("2.{}", store.options.microversion);
  } else if (endpoint.service == Service::volume) {
    version["min_version"] = "3.0";
    version["version"] = "3.70";
  }
  if (!all) return reply_with(200, "version", std::move(version));
  auto versions = array_of(std::move(version));
  if (endpoint.service != Service::identity) {
    return reply_with(endpoint.discovery_status, "versions", std::move(versions));
  }
  json::Object wrapped;
  wrapped["values"] = std::move(versions);
  return reply_with(endpoint.discovery_status, "versions", std::move(wrapped));
}

Answer dispatch(const Exchange& exchange) {
  const auto* kind = kind_named(exchange.path.front());
  // Cinder has the same zones as Nova.
  const bool zones = exchange.service == Service::volume && kind != nullptr &&
                     kind->name == "os-availability-zone";
  if (kind != nullptr && kind->service != exchange.service && !zones) kind = nullptr;
  Answer answer;
  if (exchange.service == Service::compute) {
    answer.response = serve_nova(exchange, kind, answer.listed_servers);
  } else if (exchange.service == Service::load_balancer) {
    answer.response = serve_octavia(exchange);
  } else if (kind == nullptr) {
    answer.response = no_such_path();
  } else if (exchange.service == Service::network) {
    answer.response = serve_neutron(exchange, *kind);
  } else if (exchange.service == Service::volume) {
    answer.response = serve_cinder(exchange, *kind);
  } else {
    answer.response = read_collection(exchange, *kind);
  }
  return answer;
}

}  // namespace

Answer Api::serve(const http::Request& request) {
  store.catch_up();
  if (request.url.size() > longest_url) return {{.status = 414}};
  const auto url = http::Url::parse(request.url);
  if (!url) return {refuse(400, url.error().message)};
  auto path = url->segments;
  std::erase(path, "");
  if (path.empty()) return {no_such_path()};
  if (path.size() > 1 && path[0] == "load-balancer" && path[1] == "v2.0") path[1] = "v2";
  const auto endpoint = std::ranges::find(endpoints, path.front(), &Endpoint::prefix);
  if (endpoint == endpoints.end() || (path.size() > 1 && path[1] != endpoint->version)) {
    return {no_such_path()};
  }
  const auto origin = request.url.substr(0, request.url.find('/', url->scheme.size() + 3));
  if (path.size() <= 2) return {describe_versions(store, *endpoint, origin, path.size() == 1)};
  path.erase(path.begin(), path.begin() + 2);

  json::Document body;
  if (!request.body.empty()) body = json::Document::parse(request.body).value_or(body);
  if (endpoint->service == Service::identity) {
    const bool is_login = request.method == "POST" && path.size() == 2 && path[1] == "tokens";
    return {is_login ? keystone.log_in(store, body.root(), origin) : no_such_path()};
  }
  auto project = keystone.project_of(request, store.now());
  if (!project) return {unauthorized()};
  if (endpoint->service == Service::volume && path.size() > 1 && path.front() == *project) {
    path.erase(path.begin());
  }
  return dispatch(
      {store, request, *url, endpoint->service, *std::move(project), std::move(path), body.root()});
}

}  // namespace davit::testing::fake_openstack
