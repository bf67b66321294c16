#include "plan.hpp"

#include <davit/core/text.hpp>

#include "../marks.hpp"

namespace davit::openstack::balancer {
namespace {

using namespace std::chrono_literals;
using Next = std::variant<owned::Progress, Action>;
using State = owned::Progress::State;

/// Binds all but the first two arguments of one of the changes.
template <class... Arguments>
auto change_with(Task<Reply> (*change)(Client, Seen&, Arguments...),
                 std::type_identity_t<Arguments>... arguments) {
  return [=](Client client, Seen& seen) { return change(std::move(client), seen, arguments...); };
}

Action action_for(Write write) {
  return {.operation = write.pool_id.empty() ? "update_load_balancer" : update_members_operation,
          .description = write.description,
          .run = change_with(write_to_balancer, std::move(write))};
}

Action address_action(std::string_view verb, const FloatingIpRecord& address, json::Object fields) {
  return {.operation = "update_floating_ip",
          .description = fmt::format("{} floating IP {}", verb, address.address),
          .run = change_with(change_address, address, std::move(fields))};
}

/// Nothing new is exposed while the source ranges cannot be enforced.
Next unless_open(const Wanted& wanted, Action action) {
  if (wanted.why_open.empty()) return action;
  return owned::Progress{
      .state = State::failed,
      .message = fmt::format("will not {}, since {}", action.description, wanted.why_open)};
}

owned::Progress wait_for(const SeenBalancer& balancer, const Seen& seen, Warnings& warnings) {
  auto message = fmt::format("load balancer {} is in {}", balancer.id, balancer.status);
  if (balancer.is_broken()) return {.state = State::failed, .message = std::move(message)};
  if (seen.busy_for > 15min) {
    warnings.emplace_back("LoadBalancerStuck", message + ", and has been for over 15 minutes");
  }
  return {.message = std::move(message),
          .retry_after = std::clamp<Duration>(seen.busy_for / 5, 1500ms, 30s)};
}

/// What holds for every Service on a balancer, whether it has joined or is about to.
Result<void> check_sharing(const SeenBalancer& balancer, const Seen& seen) {
  const auto& share = balancer.share;
  if (seen.settings.internal && (!share.owner || (!share.others.empty() && balancer.floating_ip))) {
    return fail(Code::failed_precondition, "an internal Service cannot share load balancer {}",
                balancer.id);
  }
  // Only the owner may attach one, since the others could expose what is meant to be internal.
  if (!share.owner && !balancer.floating_ip && !balancer.is_v6()) {
    return fail(Code::failed_precondition,
                "load balancer {} has no floating IP, so it cannot be shared", balancer.id);
  }
  return ok();
}

Result<void> check_may_join(const SeenBalancer& target, const Seen& seen, const Wanted& wanted) {
  const auto& share = target.share;
  const auto refuse = [&](const std::string& why) {
    return fail(Code::failed_precondition, "annotation {}: load balancer {} {}",
                annotation("load-balancer-id"), target.id, why);
  };
  if (const auto& claim = share.foreign) {
    return refuse(fmt::format(
        "bears the mark of another {}, {}; remove the annotation to get a balancer of your own, or "
        "the balancer's mark to use it",
        claim->mark.cluster == seen.who.mark.cluster ? "Service of this name" : "cluster",
        claim->tag.empty() ? mark_as_description(claim->mark) : claim->tag));
  }
  if (is_of_another_cluster(target, seen.who)) {
    return refuse(fmt::format("is named {}, and this cluster is named '{}'", target.name,
                              seen.who.cluster_name));
  }
  if (seen.version < since::tags) return refuse("cannot be shared before Octavia 2.5");
  const bool untagged_owner = share.others.empty() && names_a_service(target.name);
  const auto count = untagged_owner ? 1 : std::ssize(share.others);
  if (!share.owner && !share.joined && count >= seen.settings.max_shared) {
    return refuse(fmt::format("has {} Services, and max-shared-lb allows no more", count));
  }
  DAVIT_CHECK(check_ports_are_free(target, seen.tree, wanted));
  return target.is_active() ? check_sharing(target, seen) : ok();
}

/// Whether the Service may now leave its balancer, since nothing is known to bar the next.
bool is_moving(const Seen& seen) {
  if (!seen.wants_to_move()) return false;
  Warnings unused;
  const auto wanted = wanted_for(seen, unused);
  return wanted && wanted->why_open.empty() &&
         (!seen.target ||
          (seen.target->is_active() && check_may_join(*seen.target, seen, *wanted)));
}

/// Why the address that the spec asks for cannot be attached. Empty if it can.
std::string why_not_requested(const Seen& seen) {
  if (!seen.requested) return "the project has no such floating IP";
  const auto& address = *seen.requested;
  if (!address.port.empty()) return "it is attached to port " + address.port;
  const auto mark = address.any_mark();
  if (!mark || mark == seen.who.mark) return {};
  return fmt::format("it bears the mark of owner {}, and will be released with it", mark->owner);
}

/// Whether the floating IP on the balancer is to come off.
bool is_displaced(const SeenBalancer& balancer, const Seen& seen) {
  return balancer.floating_ip && balancer.share.owner && balancer.share.others.empty() &&
         (seen.settings.internal || why_not_requested(seen).empty());
}

std::optional<Action> mend_balancer(const SeenBalancer& balancer, const Seen& seen) {
  const auto& share = balancer.share;
  if ((share.marked || seen.needs_mark) && seen.version >= since::tags &&
      balancer.tags != tags_with(balancer, share.name, seen.who.mark)) {
    return Action{.operation = "update_load_balancer",
                  .description = "tag load balancer " + balancer.id,
                  .run = tag_balancer};
  }
  json::Object fields;
  if (share.creator && balancer.name != share.name) fields["name"] = share.name;
  if (share.owner && !balancer.enabled) fields["admin_state_up"] = true;
  if (fields.empty()) return std::nullopt;
  return action_for({.description = "update load balancer " + balancer.id,
                     .call = octavia("PUT", {"loadbalancers", balancer.id},
                                     wrapped("loadbalancer", std::move(fields)))});
}

Result<Next> publish(const SeenBalancer& balancer, const Seen& seen, Decision& decision) {
  const auto& settings = seen.settings;
  const auto& floating = balancer.floating_ip;
  const auto address = floating ? IpAddress::parse(floating->address) : balancer.address;
  if (!address) return fail(Code::bad_reply, "load balancer {} has no address", balancer.id);
  if (seen.spec.address && seen.spec.address != address) {
    std::string why =
        floating ? why_not_requested(seen) : "a balancer keeps the address it was made with";
    if (floating && (!balancer.share.owner || why.empty())) why = "the balancer is shared";
    decision.warnings.emplace_back(
        setting_ignored,
        fmt::format("loadBalancerIP {} is ignored: {}", seen.spec.address->to_string(), why));
  }
  const auto spelled = address->to_string();
  LoadBalancerStatus status{.id = balancer.id,
                            .hostname = settings.hostname,
                            .proxied = !settings.proxy_protocol.empty(),
                            .options = {{annotation("load-balancer-id"), balancer.id},
                                        {annotation("load-balancer-address"), spelled}}};
  if (status.hostname.empty() && status.proxied && settings.ingress_hostname) {
    // A host name has no colons, and such services read dashes for them.
    status.hostname = text::replace_all(spelled, ":", "-") + "." + settings.ingress_hostname_suffix;
  }
  if (status.hostname.empty()) status.address = address;
  decision.status = std::move(status);
  owned::Progress done{.state = State::done,
                       .message = fmt::format("load balancer {} is at {}", balancer.id, spelled)};
  // The next call releases an address that has just been replaced.
  if (std::ranges::count(seen.addresses, "", &FloatingIpRecord::port) > 0) done.retry_after = 2s;
  return done;
}

Result<Next> next_for_address(const SeenBalancer& balancer, const Seen& seen, const Wanted& wanted,
                              Decision& decision) {
  if (const auto& attached = balancer.floating_ip) {
    // Should the Service vanish without its finalizer, the address must not pass for an orphan.
    if (seen.settings.keep_floating_ip && mark_in_suffix(attached->description) == seen.who.mark) {
      return address_action("take the owner mark off", *attached,
                            {{"description", seen.who.address_description()}});
    }
    return publish(balancer, seen, decision);
  }
  if (!seen.wants_floating_ip()) {
    if (!seen.settings.internal) {
      decision.warnings.emplace_back("LoadBalancerFloatingIPSkipped",
                                     "IPv6 has no floating IPs, so the VIP is published");
    }
    return publish(balancer, seen, decision);
  }
  const auto attach = [&](const FloatingIpRecord& address) {
    json::Object fields{{"port_id", balancer.port_id}};
    // On a remade balancer, neither its age nor another Service's name shows that it is ours.
    if (with_id(seen.addresses, address.id) != nullptr) {
      const auto plain = seen.who.address_description();
      fields["description"] =
          seen.settings.keep_floating_ip ? plain : with_mark_as_suffix(plain, seen.who.mark);
    }
    return unless_open(wanted, address_action("attach", address, std::move(fields)));
  };
  if (seen.requested) {
    const auto why = why_not_requested(seen);
    if (why.empty()) return attach(*seen.requested);
    return fail(Code::failed_precondition, "loadBalancerIP {}: {}", seen.requested->address, why);
  }
  if (!seen.addresses.empty()) {
    const auto& own = seen.addresses.front();
    if (own.port.empty()) return attach(own);
    return fail(Code::failed_precondition,
                "the Service's floating IP {} is attached to port {}; detach it, or clear its "
                "description to get another",
                own.address, own.port);
  }
  if (seen.floating_network_id.empty()) {
    decision.warnings.emplace_back(
        "LoadBalancerForcedInternal",
        "no external network has an IPv4 subnet, so the VIP is published; set floating-network-id");
    return publish(balancer, seen, decision);
  }
  return unless_open(wanted,
                     {.operation = "create_floating_ip",
                      .description = "create a floating IP for load balancer " + balancer.id,
                      .makes = {{address_kind}},
                      .run = create_address});
}

// What shuts something comes first. The address comes last, once all behind it works.
Result<Next> next_for_active(const SeenBalancer& balancer, const Seen& seen, const Wanted& wanted,
                             Decision& decision) {
  if (balancer.floating_ip && is_displaced(balancer, seen)) {
    return address_action("detach", *balancer.floating_ip, {{"port_id", nullptr}});
  }
  if (auto action = mend_balancer(balancer, seen)) return *std::move(action);
  if (seen.settings.manage_groups && !seen.groups.empty()) {
    const auto& group = seen.groups.front();
    if (auto changes = changes_to(group, seen, wanted, decision.warnings); !changes.empty()) {
      return Action{.operation = "update_security_rules",
                    .description = "update security group " + group.id,
                    .run = change_with(change_group, std::move(changes))};
    }
  }
  const auto sharing = check_sharing(balancer, seen);
  if (auto write = next_write(seen, wanted)) {
    if (!write->opens_port) return action_for(*std::move(write));
    DAVIT_CHECK(sharing);
    return unless_open(wanted, action_for(*std::move(write)));
  }
  DAVIT_CHECK(sharing);
  DAVIT_CHECK(check_ports_are_free(balancer, seen.tree, wanted));
  if (seen.settings.manage_groups && seen.groups.empty()) {
    return Action{.operation = "create_security_group",
                  .description = fmt::format("create security group '{}'", seen.who.group_name),
                  .makes = {{group_kind}},
                  .run = create_managed_group};
  }
  return next_for_address(balancer, seen, wanted, decision);
}

Result<Next> next_for(const Seen& seen, Decision& decision) {
  const auto* balancer = seen.subject();
  DAVIT_TRY(const auto wanted, wanted_for(seen, decision.warnings));
  if (balancer == nullptr) {
    return unless_open(wanted,
                       {.operation = "create_load_balancer",
                        .description = fmt::format("create load balancer '{}'", seen.who.name),
                        .makes = {{load_balancer_kind, seen.who.name}},
                        .run = change_with(create_balancer, new_balancer(seen, wanted))});
  }
  if (seen.target) DAVIT_CHECK(check_may_join(*seen.target, seen, wanted));
  if (!balancer->is_active()) {
    decision.replaceable = !seen.target && balancer->share.creator &&
                           balancer->share.others.empty() && !balancer->floating_ip &&
                           balancer->id != seen.settings.balancer_id;
    return wait_for(*balancer, seen, decision.warnings);
  }
  if (is_moving(seen)) {
    return owned::Progress{.message = "leaving a load balancer for another", .retry_after = 2s};
  }
  if (!seen.target) return next_for_active(*balancer, seen, wanted, decision);
  return unless_open(wanted, {.operation = "join_load_balancer",
                              .description = "join load balancer " + balancer->id,
                              .makes = {{load_balancer_kind}},
                              .run = tag_balancer});
}

}  // namespace

Result<Decision> decide(const Seen& seen) {
  Decision decision{.warnings = seen.settings.warnings};
  std::ranges::copy(seen.warnings, std::back_inserter(decision.warnings));
  DAVIT_TRY(decision.next, next_for(seen, decision));
  return decision;
}

bool is_unwanted_part(const Seen& seen, std::string_view kind, const std::string& id) {
  if (kind == load_balancer_kind) return is_moving(seen);
  // The engine gives it up once it counts as lost, so that it is not asked for again.
  if (seen.not_found.contains(id)) return true;
  if (kind == group_kind) return !seen.settings.manage_groups;
  const auto* address = with_id(seen.addresses, id);
  if (seen.target || is_moving(seen)) return is_moving(seen);
  if (address == nullptr || !seen.current) return false;
  const auto& attached = seen.current->floating_ip;
  // One that another is to replace stays until that is attached, since the attempt may fail.
  if (!attached) return !seen.wants_floating_ip();
  return attached->id != id || (seen.settings.internal && is_displaced(*seen.current, seen));
}

}  // namespace davit::openstack::balancer
