#include "service.hpp"

#include <davit/balancer/controllers.hpp>
#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/provider_caller.hpp>
#include <davit/core/text.hpp>

namespace davit::balancer {
namespace {

constexpr std::string_view source_ranges_annotation =
    "service.beta.kubernetes.io/load-balancer-source-ranges";

Result<void> read_address(const Service& service, LoadBalancerSpec& spec) {
  const auto& given = service.spec.load_balancer_ip;
  spec.address = IpAddress::parse(given);
  if (spec.address || given.empty()) return ok();
  return fail(Code::invalid_argument, "spec.loadBalancerIP: '{}' is no IP address", given);
}

Result<void> read_source_ranges(const Service& service, LoadBalancerSpec& spec) {
  const auto& listed = service.spec.load_balancer_source_ranges;
  const auto annotated = kube::value_of(service.metadata.annotations, source_ranges_annotation);
  const auto ranges = listed.empty() ? text::split(text::trim(annotated), ',')
                                     : std::vector<std::string_view>(listed.begin(), listed.end());
  for (const auto range : ranges) {
    const auto cidr = Cidr::parse(text::trim(range));
    if (!cidr) {
      return fail(Code::invalid_argument, "{}: '{}' is no range such as 192.0.2.0/24",
                  listed.empty() ? source_ranges_annotation : "spec.loadBalancerSourceRanges",
                  range);
    }
    spec.source_ranges.push_back(*cidr);
  }
  return ok();
}

}  // namespace

Wanted wanted_by(const Service& service, const std::string& cluster_name) {
  const auto& [metadata, given, status] = service;
  const bool local = given.external_traffic_policy == "Local";
  LoadBalancerSpec spec{.cluster_name = cluster_name,
                        .namespace_name = metadata.ns,
                        .name = metadata.name,
                        .uid = metadata.uid,
                        .ipv6 = !given.ip_families.empty() && given.ip_families.front() == "IPv6",
                        .dual_stack = given.ip_families.size() > 1,
                        .client_affinity = given.session_affinity == "ClientIP",
                        .health_check_port = local ? given.health_check_node_port : 0,
                        .options = {metadata.annotations.begin(), metadata.annotations.end()}};
  spec.options.erase(std::string(record_annotation));
  for (const auto& port : given.ports) {
    spec.ports.emplace_back(port.protocol, port.port, port.node_port, port.name);
  }
  for (const auto& ingress : status.load_balancer.ingress) {
    if (!ingress.ip.empty()) spec.published.push_back(ingress.ip);
    if (!ingress.hostname.empty()) spec.published.push_back(ingress.hostname);
  }
  auto valid = read_address(service, spec);
  if (valid) valid = read_source_ranges(service, spec);
  return {.spec = std::move(spec), .valid = std::move(valid)};
}

std::string cloud_name_of(const Service& service) {
  return std::string(kube::value_of(service.metadata.annotations, cloud_name_key));
}

Result<const NamedCloud*> cloud_asked_for(const Clouds& clouds, const Service& service) {
  const auto among = clouds.candidates({.name = cloud_name_of(service)});
  if (!among) return fail(among.error().within(fmt::format("annotation {}", cloud_name_key)));
  return among->front();
}

std::string why_declined(const Clouds& clouds, const Service& service) {
  const auto asked = cloud_asked_for(clouds, service);
  if (!asked) return asked.error().message;
  const auto* balancers = (*asked)->cloud.caller()->capability<LoadBalancers>();
  return balancers != nullptr ? balancers->why_declined(wanted_by(service, "").spec) : "";
}

std::string why_declined(const Clouds& clouds, const kube::Service& service) {
  return why_declined(clouds, Service{service.metadata, service.spec, {service.status}});
}

Task<std::string> why_off(Cloud cloud) {
  if (!cloud.has(Capability::load_balancers)) {
    co_return fmt::format("provider '{}' has no load balancers", cloud.provider_name());
  }
  co_return co_await cloud.caller()->call("why_load_balancers_are_off", CallKind::cached,
                                          &LoadBalancers::why_load_balancers_are_off);
}

kube::Service::Ingress ingress_of(const LoadBalancerStatus& status) {
  if (!status.address) return {.hostname = status.hostname};
  return {.ip = status.address->to_string(),
          .ip_mode = status.proxied ? "Proxy" : "VIP",
          .hostname = status.hostname};
}

}  // namespace davit::balancer
