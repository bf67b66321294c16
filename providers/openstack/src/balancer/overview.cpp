#include "../marks.hpp"
#include "capability.hpp"
#include "memory.hpp"

// What concerns the project's balancers as a whole.
namespace davit::openstack::balancer {
namespace {

constexpr const char* switched_off = "[LoadBalancer] has enabled=false";

bool is_enabled(const Config& config) { return read_settings(config.load_balancer, {}).enabled; }

std::string why_off_for(const Client& client) {
  if (!is_enabled(client.config())) return switched_off;
  if (client.offers(Service::load_balancer)) return {};
  return fmt::format("the catalog has no load-balancer (Octavia) endpoint in region '{}'",
                     client.scope().region);
}

/// A cancellation ends the diagnosis, so that its error can name the silent service.
Result<void> add_finding(std::vector<Finding>& findings, std::string subject,
                         const Result<std::string>& outcome) {
  if (!outcome && outcome.error().code == Code::cancelled) return fail(outcome.error());
  findings.push_back({std::move(subject), outcome ? *outcome : outcome.error().message, !outcome});
  return ok();
}

Task<std::string> describe_version(Client client) {
  DAVIT_CO_TRY(const int version, co_await Memory::of(client).version(client));
  co_return fmt::format("2.{}", version);
}

Task<std::string> try_listing(Client client) {
  auto call = octavia("GET", {"loadbalancers"});
  call.query.emplace_back("limit", "1");
  DAVIT_CO_CHECK(co_await client.fetch(call));
  co_return "allowed";
}

Task<std::string> check_reference(Client client, std::string key, std::string id) {
  bool found = false;
  if (key.starts_with("floating-")) {
    // Its subnets may be hidden from the project.
    const auto is_meant = [&](const ExternalNetwork& network) {
      return key == "floating-network-id" ? network.id == id : has(network.subnet_ids, id);
    };
    DAVIT_CO_TRY(const auto networks, co_await Source(client).list<ExternalNetwork>(is_meant));
    found = !networks.empty();
  } else {
    const auto call = neutron({key == "network-id" ? "networks" : "subnets", id});
    DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(call));
    found = reply.has_value();
  }
  if (found) co_return id;
  co_return fail(Code::invalid_argument, "the project has no {}{} with the id '{}'",
                 key.starts_with("floating-") ? "external " : "",
                 key.ends_with("network-id") ? "network" : "subnet", id);
}

}  // namespace

Task<std::string> why_off(std::shared_ptr<Session> session) {
  if (!is_enabled(session->config())) co_return switched_off;
  DAVIT_CO_TRY(const auto client, co_await Client::begin(session));
  co_return why_off_for(client);
}

// An address goes first, while its balancer still shows whose it is.
std::vector<owned::Kind> kinds() {
  return {{.name = address_kind, .single = true},
          {.name = load_balancer_kind, .single = true},
          {.name = group_kind, .single = true}};
}

Task<MarkedParts> list_parts(Client client, OwnerFilter filter) {
  MarkedParts parts;
  if (!client.offers(Service::load_balancer)) co_return parts;
  const auto add = [&](const std::optional<OwnerMark>& mark, const owned::Part& part) {
    if (mark && filter.passes(*mark)) parts.emplace_back(*mark, part);
  };
  const Source source(client);
  DAVIT_CO_TRY(const auto balancers, co_await source.list<Balancer>(nullptr));
  for (const auto& balancer : balancers) {
    for (const auto& claim : claims_on(balancer)) add(claim.mark, part_of(balancer));
  }
  DAVIT_CO_TRY(const auto addresses, co_await source.list<FloatingIpRecord>(nullptr));
  for (const auto& address : addresses) {
    auto part = part_of(address);
    const auto holder = std::ranges::find(balancers, address.port, &Balancer::port_id);
    if (!address.port.empty() && holder != balancers.end()) part.attached_to = holder->id;
    add(mark_in_suffix(address.description), part);
  }
  DAVIT_CO_TRY(const auto groups, co_await source.list<Group>(nullptr));
  for (const auto& group : groups) add(group.owner, part_of(group));
  co_return parts;
}

Task<void> add_findings(Client client, std::vector<Finding>& findings) {
  if (const auto why = why_off_for(client); !why.empty()) {
    findings.push_back({"load balancers", "off, since " + why});
    co_return ok();
  }
  const auto& config = client.config().load_balancer;
  if (const auto valid = read_settings(config, {}).valid; !valid) {
    findings.push_back({"load balancers", valid.error().message, true});
  }
  DAVIT_CO_CHECK(add_finding(findings, "Octavia version", co_await describe_version(client)));
  DAVIT_CO_CHECK(add_finding(findings, "list load balancers", co_await try_listing(client)));
  auto sections = config.classes;
  sections[""] = config.keys;
  for (const auto& [name, keys] : sections) {
    for (const auto& [key, id] : keys) {
      if (id.empty() || (!key.ends_with("network-id") && !key.ends_with("subnet-id"))) continue;
      const auto subject = name.empty() ? key : fmt::format("{} of class '{}'", key, name);
      DAVIT_CO_CHECK(add_finding(findings, subject, co_await check_reference(client, key, id)));
    }
  }
  co_return ok();
}

}  // namespace davit::openstack::balancer
