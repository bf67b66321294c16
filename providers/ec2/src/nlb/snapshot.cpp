#include <davit/core/text.hpp>

#include "state.hpp"

// From what has been read to the calls that must follow.
namespace davit::ec2::nlb {
namespace {

using Calls = std::vector<Call>;
using Next = std::variant<owned::Progress, owned::Step>;
using Targets = std::vector<std::pair<std::string, std::string>>;

Call& set_pairs(Call& call, std::string_view list, const Tags& pairs) {
  int number = 0;
  for (const auto& [key, value] : pairs) {
    call.set(fmt::format("{}.member.{}.Key", list, ++number), key);
    call.set_even_if_empty(fmt::format("{}.member.{}.Value", list, number), value);
  }
  return call;
}

Call rule_call(std::string action, const std::string& group,
               const std::vector<SecurityRule>& rules) {
  Call call(std::move(action));
  call.set("GroupId", group);
  for (std::size_t at = 0; at < rules.size(); ++at) write_permission(call, at + 1, rules[at]);
  return call;
}

void add_target_calls(Calls& calls, const char* action, const std::string& group,
                      const Targets& targets) {
  constexpr std::size_t most = 100;
  for (std::size_t at = 0; at < targets.size(); ++at) {
    if (at % most == 0) calls.push_back(Call::elb(action).set("TargetGroupArn", group));
    const auto prefix = fmt::format("Targets.member.{}.", (at % most) + 1);
    calls.back().set(prefix + "Id", targets[at].first).set(prefix + "Port", targets[at].second);
  }
}

/// Sends all of `wanted` if any differs. What an emulator leaves out has ELB's default.
void add_attribute_call(Calls& calls, std::string_view noun, const Resource& resource,
                        const Tags& wanted) {
  const auto differs = [&](const auto& attribute) {
    const auto& [key, value] = attribute;
    const auto found = resource.attributes.find(key);
    if (found != resource.attributes.end()) return found->second != value;
    return !value.empty() && value != (key == preserve_client_ip ? "true" : "false");
  };
  if (std::ranges::none_of(wanted, differs)) return;
  auto call = Call::elb(fmt::format("Modify{}Attributes", noun));
  calls.push_back(
      set_pairs(call.set(fmt::format("{}Arn", noun), resource.id), "Attributes", wanted));
}

/// A refusal of these kinds says that someone else came first, so the next look decides.
Task<owned::Step::Reply> send_all(Send send, Calls calls) {
  for (auto& call : calls) {
    const auto reply = co_await send(std::move(call));
    if (reply) continue;
    const auto& error = reply.error();
    if (error.code != Code::already_exists && error.code != Code::not_found) co_return fail(error);
    co_return Pending{error.message};
  }
  co_return owned::Part();
}

Task<owned::Step::Reply> send_create(Send send, Call call, owned::Part part) {
  DAVIT_CO_TRY(const auto reply, co_await send(call));
  const auto result = call.result_in(reply);
  if (part.kind == group_kind) part.id = result["groupId"].text();
  if (part.kind == target_group_kind) {
    part.id = result["TargetGroups"]["member"]["TargetGroupArn"].text();
  }
  if (part.kind == load_balancer_kind) {
    part.id = result["LoadBalancers"]["member"]["LoadBalancerArn"].text();
  }
  if (part.id.empty()) co_return fail(Code::bad_reply, "{}: the reply has no id", call.action());
  co_return part;
}

class Snapshot final : public LoadBalancerSnapshot {
 public:
  Snapshot(State state, Send send) : state_(std::move(state)), send_(std::move(send)) {}

  [[nodiscard]] owned::Observation parts() const override { return state_.seen; }

  [[nodiscard]] bool is_unwanted(const owned::Entry& entry) const override {
    if (!exists()) return false;
    if (entry.kind == group_kind) return !uses_own_group() && !attached_groups().contains(entry.id);
    const auto is_chosen = [&](const Port& port) {
      const auto* group = target_group_for(port);
      return group != nullptr && group->id == entry.id;
    };
    const auto forwards_to_it = [&](const auto& one) {
      return one.second.target_group == entry.id;
    };
    return entry.kind == target_group_kind && std::ranges::none_of(options().ports, is_chosen) &&
           std::ranges::none_of(state_.listeners, forwards_to_it);
  }

  Result<LoadBalancerPlan> plan(const owned::Record& record) override {
    LoadBalancerPlan plan{.warnings = options().warnings};
    const auto* entry = record.find(load_balancer_kind);
    const bool recorded = entry != nullptr && entry->state != owned::Entry::State::lost;
    if (!recorded && !exists()) {
      DAVIT_TRY(plan.next, create_balancer(record));
    } else if (!recorded || entry->id != state_.balancer.id) {
      plan.next = progress(owned::Progress::State::in_progress, "is not listed as expected yet");
    } else if (const auto health = state_.balancer.item["State"];
               health["Code"].text() == "failed") {
      plan.next =
          progress(owned::Progress::State::failed, "has failed: " + health["Reason"].text());
      plan.replaceable = is_marked(state_.balancer);
    } else {
      DAVIT_TRY(plan.next, converge(plan.warnings));
      if (std::holds_alternative<owned::Progress>(plan.next) || !state_.spec.published.empty()) {
        plan.status = {.id = state_.balancer.id, .hostname = state_.balancer["DNSName"]};
      }
    }
    return plan;
  }

  Task<bool> remove(owned::Part part) override {
    auto call = Call::elb("DeleteLoadBalancer").set("LoadBalancerArn", part.id);
    if (part.kind == target_group_kind) {
      call = Call::elb("DeleteTargetGroup").set("TargetGroupArn", part.id);
    } else if (part.kind == group_kind) {
      call = Call("DeleteSecurityGroup").set("GroupId", part.id);
    } else if (part.kind == rules_kind) {
      call = rule_call("RevokeSecurityGroupIngress", part.id,
                       rules_to_remove(state_.groups.at(part.id), state_.name));
    }
    const auto reply = co_await send_(std::move(call));
    if (reply || reply.error().code == Code::not_found) co_return reply.has_value();
    co_return fail(reply.error());
  }

 private:
  [[nodiscard]] const Options& options() const { return state_.options; }
  [[nodiscard]] bool exists() const { return !state_.balancer.id.empty(); }
  static bool is_marked(const Resource& resource) {
    return mark_in_tags(resource.tags).has_value();
  }

  [[nodiscard]] std::set<std::string> attached_groups() const {
    return texts_of(state_.balancer.item["SecurityGroups"]);
  }

  /// A balancer that was made with no group can never have one.
  [[nodiscard]] bool uses_own_group() const {
    const auto is_needed = [&] { return !why_members_cannot_filter(state_).empty(); };
    if (!options().security_groups.empty()) {
      return attached_groups().contains(state_.own_group) && is_needed();
    }
    if (exists()) return !attached_groups().empty();
    return state_.config.own_security_group || is_needed();
  }

  [[nodiscard]] std::vector<std::string> wanted_groups() const {
    return uses_own_group() ? std::vector{state_.own_group} : options().security_groups;
  }

  /// Each reason why a listener would be open to more than the spec allows.
  [[nodiscard]] std::vector<LoadBalancerWarning> exposures() const {
    std::vector<LoadBalancerWarning> all;
    if (exists() && options().internal && state_.balancer["Scheme"] != "internal") {
      all.push_back(ignored("internal", "the load balancer was made public, and stays so"));
    }
    if (!options().security_groups.empty() && exists() && attached_groups().empty()) {
      all.push_back(ignored("security-groups", "a load balancer that has none can never have any"));
    } else if (!options().security_groups.empty() && uses_own_group()) {
      all.push_back(ignored("security-groups", "only Davit's group enforces the source ranges"));
    }
    if (const auto why = uses_own_group() ? "" : why_members_cannot_filter(state_); !why.empty()) {
      all.emplace_back(
          "LoadBalancerSourceRangesIgnored",
          fmt::format("the source ranges cannot be enforced, since {}, and the load balancer has "
                      "no security group that Davit manages",
                      why));
    }
    return all;
  }

  /// By what it is, since upstream's names for it have changed. The one in use comes first.
  [[nodiscard]] const Resource* target_group_for(const Port& port) const {
    const auto listener = state_.listeners.find(port.number);
    const Resource* chosen = nullptr;
    for (const auto& group : state_.target_groups) {
      if (group["Port"] != std::to_string(port.member_port) || group["VpcId"] != state_.vpc ||
          group["Protocol"] != port.member_protocol) {
        continue;
      }
      const bool in_use =
          listener != state_.listeners.end() && listener->second.target_group == group.id;
      if (chosen == nullptr || in_use) chosen = &group;
    }
    return chosen;
  }

  [[nodiscard]] Tags tags() const {
    auto tags = mark_as_tags(state_.mark);
    tags[service_tag] = state_.service();
    if (!state_.cluster_id.empty())
      tags[std::string(cluster_tag_prefix) + state_.cluster_id] = "owned";
    tags.insert(options().tags.begin(), options().tags.end());
    return tags;
  }

  [[nodiscard]] owned::Progress progress(owned::Progress::State state,
                                         std::string_view words) const {
    return {state, fmt::format("load balancer {} {}", state_.name, words)};
  }

  [[nodiscard]] owned::Step create(std::string_view operation, const char* kind,
                                   const std::string& name, const Call& call) const {
    return {
        .operation = operation,
        .description = fmt::format("create {} '{}'", text::replace_all(kind, "_", " "), name),
        .makes = {{kind, name}},
        .send = std::bind_front(send_create, send_, call, owned::Part{.kind = kind, .name = name})};
  }

  [[nodiscard]] owned::Step update(const Calls& calls) const {
    std::vector<std::string> actions;
    for (const auto& call : calls) {
      if (std::ranges::count(actions, call.action()) == 0) actions.push_back(call.action());
    }
    return {.operation = "update_load_balancer",
            .description = fmt::format("update load balancer {} with {}", state_.name,
                                       text::join(actions, ", ")),
            .send = std::bind_front(send_all, send_, calls)};
  }

  [[nodiscard]] owned::Step create_own_group() const {
    Call call("CreateSecurityGroup");
    call.set("GroupName", state_.own_group_name).set("VpcId", state_.vpc);
    call.set("GroupDescription", "[k8s] Managed SecurityGroup for LoadBalancer");
    return create("create_security_group", group_kind, state_.own_group_name,
                  call.tag("security-group", tags()));
  }

  [[nodiscard]] Result<void> check_creatable(const owned::Record& record) const {
    if (!state_.namesake.empty()) {
      return fail(Code::already_exists, "{} has our name, and is not ours", state_.namesake);
    }
    const auto is_classic = [](const std::string& host) {
      return host.ends_with(".elb.amazonaws.com");
    };
    const auto is_made = [](const owned::Entry& entry) { return !entry.id.empty(); };
    if (std::ranges::none_of(record.parts, is_made) &&
        std::ranges::any_of(state_.spec.published, is_classic)) {
      return fail(Code::failed_precondition,
                  "it has a classic load balancer, which a network load balancer would leave "
                  "behind; make a new Service");
    }
    if (const auto open = exposures(); !open.empty()) {
      return fail(Code::invalid_argument, "{}", open.front().message);
    }
    if (state_.subnets.empty()) {
      return fail(Code::failed_precondition,
                  "{} has no {}subnet for this cluster; name some in {}subnets", state_.vpc,
                  options().internal ? "" : "public ", annotation_prefix);
    }
    for (const auto& [key, list] : {std::pair("eip-allocations", &options().allocations),
                                    {"private-ipv4-addresses", &options().private_addresses}}) {
      if (list->empty() || list->size() == state_.subnets.size()) continue;
      return fail(Code::invalid_argument, "{}{} has {} entries for {} subnets", annotation_prefix,
                  key, list->size(), state_.subnets.size());
    }
    return ok();
  }

  [[nodiscard]] Result<owned::Step> create_balancer(const owned::Record& record) const {
    DAVIT_CHECK(check_creatable(record));
    if (uses_own_group() && state_.own_group.empty()) return create_own_group();
    auto call = Call::elb("CreateLoadBalancer");
    call.set("Name", state_.name).set("Type", "network");
    call.set("Scheme", options().internal ? "internal" : "internet-facing");
    for (std::size_t at = 0; at < state_.subnets.size(); ++at) {
      const auto set = [&](std::string_view member, const std::vector<std::string>& list) {
        if (at < list.size())
          call.set(fmt::format("SubnetMappings.member.{}.{}", at + 1, member), list[at]);
      };
      call.set(fmt::format("SubnetMappings.member.{}.SubnetId", at + 1), state_.subnets[at].id);
      set("AllocationId", options().allocations);
      set("PrivateIPv4Address", options().private_addresses);
    }
    call.set_list("SecurityGroups.member", wanted_groups());
    return create("create_load_balancer", load_balancer_kind, state_.name,
                  set_pairs(call, "Tags", tags()));
  }

  // Upstream's hash leaves out the UID, and ELB would then answer with another Service's group.
  [[nodiscard]] owned::Step create_target_group(const Port& port) const {
    const auto hash =
        text::stable_hash(fmt::format("{}/{}/{}/{}/{}", port.member_port, port.member_protocol,
                                      state_.vpc, state_.mark.cluster, state_.spec.uid));
    const auto name = name_prefix(state_.spec) + hash.substr(0, 10);
    auto call = Call::elb("CreateTargetGroup");
    call.set("Name", name).set("VpcId", state_.vpc).set("TargetType", "instance");
    call.set("Protocol", port.member_protocol).set("Port", std::to_string(port.member_port));
    for (const auto& [key, value] : health_check(true)) call.set(key, value);
    auto all = tags();
    all[balancer_name_tag] = state_.name;
    return create("create_target_group", target_group_kind, name, set_pairs(call, "Tags", all));
  }

  // Upstream sets no default, so on its groups a user may have set these two by hand.
  [[nodiscard]] Tags health_check(bool with_defaults) const {
    auto check = options().health_check;
    if (!with_defaults) return check;
    const int interval = text::parse_number<int>(check["HealthCheckIntervalSeconds"]).value_or(0);
    const int usual = check["HealthCheckProtocol"] == "HTTP" ? 6 : 10;
    check.try_emplace("HealthCheckTimeoutSeconds", std::to_string(std::min(usual, interval)));
    return check;
  }
  [[nodiscard]] Tags group_attributes(bool with_defaults) const {
    auto attributes = options().group_attributes;
    if (with_defaults) attributes.insert({{preserve_client_ip, "true"}, {proxy_protocol, "false"}});
    // Without the clients' addresses, the members' rules would let everybody in.
    if (!options().is_open_to_all() && !uses_own_group() &&
        attributes.try_emplace(preserve_client_ip, "true").first->second == "false") {
      attributes.erase(preserve_client_ip);
    }
    return attributes;
  }

  void add_tag_call(Calls& calls, const Resource& resource) const {
    auto missing = tags();
    std::erase_if(missing, [&](const auto& tag) { return !options().tags.contains(tag.first); });
    if (resource.id != state_.balancer.id && is_marked(resource))
      missing[balancer_name_tag] = state_.name;
    std::erase_if(missing, [&](const auto& tag) {
      const auto found = resource.tags.find(tag.first);
      return found != resource.tags.end() && *found == tag;
    });
    if (missing.empty()) return;
    auto call = Call::elb("AddTags").set("ResourceArns.member.1", resource.id);
    calls.push_back(set_pairs(call, "Tags", missing));
  }

  void add_target_group_calls(Calls& calls, const Resource& group) const {
    const auto port = group["Port"];
    Targets targets;
    std::ranges::copy_if(group.targets, std::back_inserter(targets), [&](const auto& target) {
      return !state_.members.contains(target.first) || target.second != port;
    });
    add_target_calls(calls, "DeregisterTargets", group.id, targets);
    add_attribute_call(calls, "TargetGroup", group, group_attributes(is_marked(group)));
    targets.clear();
    // ELB refuses them all for one that does not run.
    for (const auto& [id, instance] : state_.instances) {
      const bool runs = instance.status && instance.status->state() == InstanceState::running;
      if (runs && !group.targets.contains({id, port})) targets.emplace_back(id, port);
    }
    add_target_calls(calls, "RegisterTargets", group.id, targets);
    const auto check = health_check(is_marked(group));
    const auto differs = [&](const auto& one) { return group[one.first.c_str()] != one.second; };
    if (std::ranges::any_of(check, differs)) {
      auto& call =
          calls.emplace_back(Call::elb("ModifyTargetGroup").set("TargetGroupArn", group.id));
      for (const auto& [key, value] : check) call.set(key, value);
    }
  }

  /// Null unless it has the port's protocol.
  [[nodiscard]] const Listener* listener_for(const Port& port) const {
    const auto found = state_.listeners.find(port.number);
    const bool fits = found != state_.listeners.end() && found->second.protocol == port.protocol;
    return fits ? &found->second : nullptr;
  }

  void add_listener_call(Calls& calls, const Port& port, const std::string& target_group) const {
    const auto* listener = listener_for(port);
    const bool tls = port.protocol == "TLS";
    const auto certificate = tls ? options().certificate : "";
    const auto policy = tls ? options().tls_policy : "";
    if (listener != nullptr && listener->target_group == target_group &&
        listener->certificate == certificate &&
        (policy.empty() || listener->tls_policy == policy)) {
      return;
    }
    auto& call =
        calls.emplace_back(Call::elb(listener != nullptr ? "ModifyListener" : "CreateListener"));
    if (listener != nullptr) {
      call.set("ListenerArn", listener->id);
    } else {
      call.set("LoadBalancerArn", state_.balancer.id).set("Protocol", port.protocol);
      set_pairs(call.set("Port", std::to_string(port.number)), "Tags", tags());
    }
    call.set("DefaultActions.member.1.Type", "forward");
    call.set("DefaultActions.member.1.TargetGroupArn", target_group);
    call.set("Certificates.member.1.CertificateArn", certificate).set("SslPolicy", policy);
  }

  /// What takes access away. It comes first, so that no other failure can hold it up.
  [[nodiscard]] Calls closing_calls(const std::map<std::string, RuleChange>& rules) const {
    Calls calls;
    for (const auto& [group, change] : rules) {
      if (change.remove.empty()) continue;
      calls.push_back(rule_call("RevokeSecurityGroupIngress", group, change.remove));
    }
    for (const auto& [number, listener] : state_.listeners) {
      const auto port = std::ranges::find(options().ports, number, &Port::number);
      if (port != options().ports.end() && listener_for(*port) != nullptr) continue;
      calls.push_back(Call::elb("DeleteListener").set("ListenerArn", listener.id));
    }
    return calls;
  }

  /// Every port must have its target group. Members come before what a typo can make fail.
  [[nodiscard]] Calls other_calls(const std::map<std::string, RuleChange>& rules,
                                  bool may_listen) const {
    Calls calls;
    for (const auto& port : options().ports) add_target_group_calls(calls, *target_group_for(port));
    for (const auto& [group, change] : rules) {
      if (change.add.empty()) continue;
      calls.push_back(rule_call("AuthorizeSecurityGroupIngress", group, change.add));
    }
    const auto groups = wanted_groups();
    if (const auto attached = attached_groups();
        !attached.empty() && attached != std::set(groups.begin(), groups.end())) {
      calls.push_back(Call::elb("SetSecurityGroups")
                          .set("LoadBalancerArn", state_.balancer.id)
                          .set_list("SecurityGroups.member", groups));
    }
    for (const auto& port : options().ports) {
      if (!may_listen && listener_for(port) == nullptr) continue;
      add_listener_call(calls, port, target_group_for(port)->id);
    }
    add_attribute_call(calls, "LoadBalancer", state_.balancer, options().attributes);
    add_tag_call(calls, state_.balancer);
    for (const auto& port : options().ports) add_tag_call(calls, *target_group_for(port));
    return calls;
  }

  Result<Next> converge(std::vector<LoadBalancerWarning>& warnings) const {
    const auto open = exposures();
    warnings.insert(warnings.end(), open.begin(), open.end());
    if (!options().internal && state_.balancer["Scheme"] == "internal") {
      warnings.push_back(ignored("internal", "the load balancer was made internal, and stays so"));
    }
    const auto rules = change_rules(state_, uses_own_group(), warnings);
    if (const auto calls = closing_calls(rules); !calls.empty()) return update(calls);
    if (uses_own_group() && state_.own_group.empty()) return create_own_group();
    for (const auto& port : options().ports) {
      if (target_group_for(port) == nullptr) return create_target_group(port);
    }
    if (const auto calls = other_calls(rules, open.empty()); !calls.empty()) return update(calls);
    for (const auto& port : options().ports) {
      if (listener_for(port) != nullptr) continue;
      return fail(Code::failed_precondition, "port {} is not opened: {}", port.number,
                  open.at(0).message);
    }
    const auto code = state_.balancer.item["State"]["Code"].text();
    if (code != "provisioning") return progress(owned::Progress::State::done, "is " + code);
    auto waiting = progress(owned::Progress::State::in_progress, "is provisioning");
    waiting.retry_after = std::chrono::seconds(20);
    return waiting;
  }

  State state_;
  Send send_;
};

}  // namespace

std::shared_ptr<LoadBalancerSnapshot> make_snapshot(State state, Send send) {
  return std::make_shared<Snapshot>(std::move(state), std::move(send));
}

}  // namespace davit::ec2::nlb
