#include <limits>

#include "creation.hpp"

namespace davit::openstack {
namespace {

Result<Attachment> as_attachment(const FloatingIpRecord& record) {
  const auto parsed = IpAddress::parse(record.address);
  if (!parsed) return fail(Code::bad_reply, "floating IP {} has no address", record.id);
  return *parsed;
}

/// Where an address is to lead.
struct AttachTarget {
  std::string port;
  std::string fixed_address;
  std::vector<PortRecord> server_ports;

  [[nodiscard]] bool may_take(const FloatingIpRecord& address) const {
    return address.port.empty() ||
           std::ranges::count(server_ports, address.port, &PortRecord::id) > 0;
  }

  [[nodiscard]] json::Object association() const {
    return {{"port_id", port}, {"fixed_ip_address", fixed_address}};
  }
};

Task<AttachTarget> find_attach_target(Client client, std::string server, std::string network) {
  std::string network_id;
  if (!network.empty()) {
    DAVIT_CO_TRY(network_id, co_await network_id_of(client, network));
  }
  DAVIT_CO_TRY(auto by_server, co_await ports_of(client, std::vector(1, server)));
  auto& ports = by_server[server];
  std::ranges::sort(ports, {}, [](const PortRecord& port) {
    return std::pair(port.position.value_or(std::numeric_limits<int>::max()), port.id);
  });
  for (const auto& port : ports) {
    if (!network_id.empty() && port.network_id != network_id) continue;
    std::optional<IpAddress> lowest;
    for (const auto& fixed : port.fixed_ips) {
      const auto address = IpAddress::parse(fixed.address);
      if (address && !address->is_v6() && (!lowest || address < lowest)) lowest = address;
    }
    if (lowest) co_return AttachTarget{port.id, lowest->to_string(), ports};
  }
  co_return fail(Code::failed_precondition, "server {} has no port with an IPv4 address{}", server,
                 network.empty() ? "" : fmt::format(" on network '{}'", network));
}

Task<Attachment> associate_address(Client client, FloatingIpRecord address, AttachTarget target) {
  if (address.port == target.port) co_return as_attachment(address);
  if (!target.may_take(address)) {
    co_return fail(Code::failed_precondition,
                   "floating IP {} is attached to port {}, which is not this server's; detach it "
                   "first",
                   address.address, address.port);
  }
  // Without the revision, Neutron would move an address that someone attached since we read it.
  DAVIT_CO_TRY(const auto reply, co_await client.update(neutron({"floatingips", address.id}),
                                                        target.association(), address.revision));
  if (reply.root()["floatingip"]["port_id"].text() != target.port) {
    client.doubt_outcome();
    co_return fail(Code::bad_reply, "the reply does not show floating IP {} on port {}",
                   address.address, target.port);
  }
  co_return as_attachment(address);
}

Task<FloatingIpRecord> find_users_address(Client client, FloatingIpSpec spec) {
  const auto wanted = IpAddress::parse(spec.address);
  if (!wanted) co_return fail(Code::invalid_argument, "'{}' is no IP address", spec.address);
  const auto call = neutron({"floatingips"}, {{"floating_ip_address", wanted->to_string()}});
  std::string pool;
  if (!spec.pool.empty()) {
    DAVIT_CO_TRY(pool, co_await pool_id_of(client, spec.pool));
  }
  std::optional<FloatingIpRecord> found;
  const ItemVisitor keep = [&](json::View item) {
    auto address = FloatingIpRecord::read(item);
    if (IpAddress::parse(address.address) == wanted && (pool.empty() || address.pool == pool) &&
        project_of(item) == client.scope().project) {
      found = std::move(address);
    }
  };
  DAVIT_CO_CHECK(co_await client.list(call, keep));
  if (found) co_return *found;
  co_return fail(Code::invalid_argument,
                 "the project has no floating IP {}{}; allocate it, or name no address",
                 spec.address, pool.empty() ? "" : fmt::format(" from '{}'", spec.pool));
}

Task<Attachment> attach_own_address(Client client, std::string pool, OwnerMark owner,
                                    AttachTarget target) {
  std::vector<FloatingIpRecord> marked;
  const ItemVisitor keep = [&](json::View item) { marked.push_back(FloatingIpRecord::read(item)); };
  DAVIT_CO_CHECK(co_await visit_marked(client, neutron({"floatingips"}), only(owner), keep));
  // Of several, the engine removes those that are left over.
  const auto best = std::ranges::min_element(marked, {}, [&](const FloatingIpRecord& address) {
    return std::pair(address.port != target.port, !target.may_take(address));
  });
  if (best != marked.end()) co_return co_await associate_address(client, *best, target);

  // One request allocates, marks and attaches, so an address that cannot be attached is not kept.
  auto request = target.association();
  DAVIT_CO_TRY(request["floating_network_id"], co_await pool_id_of(client, pool));
  request["description"] = mark_as_description(owner);
  DAVIT_CO_TRY(auto made,
               co_await create_marked(client, ResourceKind::floating_ip, request, owner));
  auto attached = as_attachment(FloatingIpRecord::read(made.root()["floatingip"]));
  if (!attached) client.doubt_outcome();
  co_return attached;
}

}  // namespace

Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner) {
  DAVIT_CO_CHECK(owner.validate());
  DAVIT_CO_CHECK(co_await discard_earlier_unmarked(client, owner));
  DAVIT_CO_TRY(const auto server, co_await require_server(client, id));
  // Nova binds a server's ports in no fixed order, so the first may not be among them yet.
  if (server.state() == InstanceState::pending) {
    co_return Pending{fmt::format("server {} is still building", server.id)};
  }
  if (server.state() == InstanceState::deleting) {
    co_return fail(Code::failed_precondition, "server {} is being deleted", server.id);
  }

  DAVIT_CO_TRY(auto target, co_await find_attach_target(client, server.id, spec.network));
  if (spec.address.empty()) co_return co_await attach_own_address(client, spec.pool, owner, target);
  DAVIT_CO_TRY(const auto address, co_await find_users_address(client, spec));
  if (const auto mark = address.any_mark(); mark && mark != owner) {
    co_return fail(Code::failed_precondition,
                   "floating IP {} bears the mark of owner {}, and will be released with it",
                   spec.address, mark->owner);
  }
  co_return co_await associate_address(client, address, std::move(target));
}

Task<void> check_address(Client client, FloatingIpSpec spec, InstanceSpec instance) {
  if (spec.address.empty()) {
    DAVIT_CO_CHECK(co_await pool_id_of(client, spec.pool));
  } else {
    DAVIT_CO_CHECK(co_await find_users_address(client, spec));
  }
  if (spec.network.empty()) co_return ok();
  DAVIT_CO_TRY(const auto id, co_await network_id_of(client, spec.network));
  if (std::ranges::count(instance.interfaces, id, &NetworkInterfaceSpec::network) > 0)
    co_return ok();
  co_return fail(Code::invalid_argument, "no interface is on the floating IP's network '{}'",
                 spec.network);
}

}  // namespace davit::openstack
