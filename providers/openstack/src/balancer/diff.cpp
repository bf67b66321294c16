#include "diff.hpp"

#include <set>

#include <davit/core/text.hpp>

namespace davit::openstack::balancer {
namespace {

using Stage = Write::Stage;

/// The fields of `wanted` that `seen` has otherwise.
json::Object changed_fields(const json::Object& wanted, const json::Object& seen) {
  json::Object changed;
  for (const auto& [key, value] : wanted) {
    const auto* actual = seen.if_contains(key);
    if (actual != nullptr ? *actual != value : !value.is_null()) changed[key] = value;
  }
  return changed;
}

Write deletion_of(std::string_view noun, const std::string& id) {
  return {.stage = Stage::deletion,
          .description = fmt::format("delete {} {}", noun, id),
          .call = octavia("DELETE", {fmt::format("{}s", noun), id})};
}

Write creation_of(std::string_view noun, json::Object fields, const char* parent_field,
                  const std::string& parent_id) {
  fields[parent_field] = parent_id;
  auto description = fmt::format("create {} {}", noun, json::write(fields.at("name")));
  return {.stage = noun == "pool" ? Stage::pool : Stage::other,
          .description = std::move(description),
          .call = octavia("POST", {fmt::format("{}s", noun)}, wrapped(noun, std::move(fields))),
          .opens_port = noun == "listener"};
}

Write update_of(std::string_view noun, const std::string& id, json::Object fields, Stage stage) {
  Strings names;
  for (const auto& field : fields) names.emplace_back(field.key());
  return {.stage = stage,
          .description = fmt::format("set {} of {} {}", text::join(names, ", "), noun, id),
          .call = octavia("PUT", {fmt::format("{}s", noun), id}, wrapped(noun, std::move(fields)))};
}

/// Its pool goes first, since Octavia would keep that.
Write deletion_of(const Listener& listener, const Tree& tree) {
  const bool shares_pool =
      std::ranges::count(tree.listeners, listener.pool_id, &Listener::pool_id) > 1;
  if (with_id(tree.pools, listener.pool_id) == nullptr || shares_pool) {
    return deletion_of("listener", listener.id);
  }
  return deletion_of("pool", listener.pool_id);
}

/// What is left of a listener that was deleted by hand.
bool is_stray(const Pool& pool, const Share& share) {
  return !pool.has_listener && is_child_name(pool.name, "pool", share.name);
}

const Listener* listener_on_port(const Tree& tree, const Listener& wanted) {
  const auto found = std::ranges::find_if(
      tree.listeners, [&](const Listener& listener) { return listener.collides_with(wanted); });
  return found != tree.listeners.end() ? &*found : nullptr;
}

json::Object listener_changes(const Listener& wanted, const Listener& listener, const Seen& seen,
                              const Share& share) {
  auto fields = wanted.fields;
  // In the older layout a listener that is open to all has no ranges, and the owner's has no tag.
  if (const auto* ranges = fields.if_contains("allowed_cidrs");
      ranges != nullptr && *ranges == as_array({any_address(seen.is_v6())}) &&
      listener.fields.at("allowed_cidrs").as_array().empty()) {
    fields.erase("allowed_cidrs");
  }
  if (auto* headers = fields.if_contains("insert_headers")) {
    for (const auto& [name, value] : listener.fields.at("insert_headers").as_object()) {
      if (name != "X-Forwarded-For") headers->as_object()[name] = value;
    }
  }
  auto changes = changed_fields(fields, listener.fields);
  if (!wanted.tags.empty() && !has(listener.tags, share.name) &&
      (!share.owner || !listener.tags.empty())) {
    auto tags = listener.tags;
    tags.push_back(share.name);
    changes["tags"] = as_array(tags);
  }
  return changes;
}

json::Object member_changes(const Member& wanted, const Member& member, const Settings& settings) {
  auto changes = changed_fields(wanted.fields, member.fields);
  // Either way of naming it will do.
  if (member.name != wanted.name &&
      member.name != serial_name(wanted.name, wanted.address, wanted.port) &&
      wanted.name != serial_name(member.name, wanted.address, wanted.port)) {
    changes["name"] = wanted.name;
  }
  // Where no subnet is configured, upstream may have detected another than the VIP's.
  if (!settings.member_subnet_id.empty() && !wanted.subnet_id.empty() &&
      !member.subnet_id.empty() && !text::equal_ignoring_case(member.subnet_id, wanted.subnet_id)) {
    changes["subnet_id"] = wanted.subnet_id;
  }
  return changes;
}

std::optional<Write> next_member_write(const std::string& pool_id, std::vector<Member> wanted,
                                       const Seen& seen) {
  std::map<std::pair<std::string, int>, const Member*> unmatched;
  for (const auto& member : seen.tree.members.at(pool_id)) {
    unmatched[{member.address, member.port}] = &member;
  }
  const auto call_on = [&](const char* method, const std::string& id, json::Object body) {
    auto call = octavia(method, {"pools", pool_id, "members"}, std::move(body));
    if (!id.empty()) call.path.push_back(id);
    return call;
  };
  std::optional<Call> call;
  for (auto& member : wanted) {
    const auto match = unmatched.extract({member.address, member.port});
    if (!match) {
      call = call_on("POST", "", wrapped("member", to_json(member)));
      continue;
    }
    const auto& actual = *match.mapped();
    auto changes = member_changes(member, actual, seen.settings);
    if (!changes.contains("subnet_id")) member.subnet_id = actual.subnet_id;
    if (!changes.empty()) call = call_on("PUT", actual.id, wrapped("member", std::move(changes)));
  }
  if (!call && !unmatched.empty()) call = call_on("DELETE", unmatched.begin()->second->id, {});
  if (!call) return std::nullopt;
  Write write{.stage = Stage::members,
              .description = "update the members of pool " + pool_id,
              .call = *std::move(call)};
  if (seen.settings.serial) return write;
  write.call = call_on("PUT", "", wrapped("members", to_json(wanted)));
  write.pool_id = pool_id;
  write.members = std::move(wanted);
  return write;
}

std::optional<Write> next_monitor_write(const std::optional<Monitor>& wanted,
                                        const std::string& pool_id, const Tree& tree) {
  const auto found = tree.monitors.find(pool_id);
  if (found == tree.monitors.end()) {
    if (!wanted) return std::nullopt;
    return creation_of("healthmonitor", to_json(*wanted), "pool_id", pool_id);
  }
  const auto& monitor = found->second;
  if (!wanted || wanted->type != monitor.type) return deletion_of("healthmonitor", monitor.id);
  auto changes = changed_fields(wanted->fields, monitor.fields);
  if (changes.empty()) return std::nullopt;
  return update_of("healthmonitor", monitor.id, std::move(changes), Stage::other);
}

void add_pool_writes(std::vector<Write>& writes, const WantedPort& port, const Pool& pool,
                     const Seen& seen) {
  if (pool.protocol != port.pool.protocol) {
    writes.push_back(deletion_of("pool", pool.id));
    return;
  }
  for (const auto& write : {next_member_write(pool.id, port.members, seen),
                            next_monitor_write(port.monitor, pool.id, seen.tree)}) {
    if (!write) continue;
    writes.push_back(*write);
    if (pool.status != "ACTIVE") writes.back().stuck_pool_id = pool.id;
  }
  if (auto changes = changed_fields(port.pool.fields, pool.fields); !changes.empty()) {
    writes.push_back(update_of("pool", pool.id, std::move(changes), Stage::other));
  }
}

}  // namespace

std::optional<Write> next_write(const Seen& seen, const Wanted& wanted) {
  const auto& balancer = *seen.subject();
  const auto& tree = seen.tree;
  std::vector<Write> writes;
  std::set<std::string> used;
  for (const auto& port : wanted.ports) {
    const auto* listener = listener_on_port(tree, port.listener);
    if (listener == nullptr) {
      writes.push_back(
          creation_of("listener", to_json(port.listener), "loadbalancer_id", balancer.id));
      continue;
    }
    if (!is_own(*listener, balancer.share) || listener->protocol != port.listener.protocol)
      continue;
    used.insert(listener->id);
    auto changes = listener_changes(port.listener, *listener, seen, balancer.share);
    const auto* pool = with_id(tree.pools, listener->pool_id);
    if (pool == nullptr) {
      writes.push_back(creation_of("pool", to_json(port.pool), "listener_id", listener->id));
    } else if (used.insert(pool->id).second) {
      add_pool_writes(writes, port, *pool, seen);
    } else {
      changes["default_pool_id"] = nullptr;  // Each port needs members of its own.
    }
    // These decide who reaches what, so they do not go with a value that Octavia may refuse.
    for (const auto* field : {"allowed_cidrs", "default_pool_id"}) {
      if (const auto* value = changes.if_contains(field)) {
        writes.push_back(
            update_of("listener", listener->id, wrapped(field, *value), Stage::listener));
      }
    }
    if (changes.empty()) continue;
    writes.push_back(update_of("listener", listener->id, std::move(changes), Stage::other));
  }
  for (const auto& listener : tree.listeners) {
    if (is_own(listener, balancer.share) && !used.contains(listener.id)) {
      writes.push_back(deletion_of(listener, tree));
    }
  }
  for (const auto& pool : tree.pools) {
    if (is_stray(pool, balancer.share)) writes.push_back(deletion_of("pool", pool.id));
  }
  if (writes.empty()) return std::nullopt;
  return std::move(*std::ranges::min_element(writes, {}, &Write::stage));
}

Result<void> check_ports_are_free(const SeenBalancer& balancer, const Tree& tree,
                                  const Wanted& wanted) {
  for (const auto& port : wanted.ports) {
    const auto* taken = listener_on_port(tree, port.listener);
    if (taken == nullptr || is_own(*taken, balancer.share)) continue;
    return fail(Code::already_exists, "port {} of load balancer {} is taken by listener '{}' ({})",
                taken->port, balancer.id, taken->name, taken->id);
  }
  return ok();
}

std::optional<Write> next_deletion(const Tree& tree, const Share& share, bool all) {
  for (const auto& pool : tree.pools) {
    if (all && !pool.monitor_id.empty() && pool.status == "ACTIVE") {
      return deletion_of("healthmonitor", pool.monitor_id);
    }
  }
  for (const auto& listener : tree.listeners) {
    if (all || is_own(listener, share)) return deletion_of(listener, tree);
  }
  for (const auto& pool : tree.pools) {
    if (all || is_stray(pool, share)) return deletion_of("pool", pool.id);
  }
  return std::nullopt;
}

GroupChanges changes_to(const Group& group, const Seen& seen, const Wanted& wanted,
                        Warnings& warnings) {
  GroupChanges changes{.missing_rules = wanted.rules};
  for (const auto& rule : group.rules) {
    auto traffic = rule.canonical().value_or(rule);
    traffic.id = traffic.description = "";
    std::erase(changes.missing_rules, traffic);
    if (std::ranges::count(wanted.rules, traffic) == 0) changes.extra_rules.push_back(rule);
  }
  std::multimap<std::string, const Port*> by_server;
  for (const auto& port : seen.ports) by_server.emplace(port.device_id, &port);
  std::set<std::string> staying;
  Strings unguarded;
  for (const auto& backend : backends_of(seen)) {
    bool guarded = false;
    const auto [first, last] = by_server.equal_range(backend.server_id);
    for (const auto& [server_id, port] : std::ranges::subrange(first, last)) {
      const bool holds_address = !backend.subnet_on(*port).empty();
      // A Node that lacks its address for a while keeps the group.
      if (holds_address || backend.address.empty()) staying.insert(port->id);
      if (holds_address && port->has_security && !has(port->groups, group.id)) {
        changes.joining.push_back(port->id);
      }
      // Without port security all traffic passes, which matters only where the group is to filter.
      const bool filters = seen.is_ovn() && !seen.spec.source_ranges.empty();
      guarded = guarded || (holds_address && (port->has_security || !filters));
    }
    if (!guarded && !backend.address.empty()) unguarded.push_back(backend.name);
  }
  for (const auto& port : seen.ports) {
    if (has(port.groups, group.id) && !staying.contains(port.id))
      changes.leaving.push_back(port.id);
  }
  if (!unguarded.empty()) {
    warnings.emplace_back("LoadBalancerSecurityGroupSkipped",
                          "no port with port security is known to hold the address of Nodes " +
                              text::list(unguarded, {}, most_nodes_named));
  }
  return changes;
}

}  // namespace davit::openstack::balancer
