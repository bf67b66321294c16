#include <davit/core/text.hpp>

#include "../sigv4.hpp"
#include "state.hpp"

// What ELB and EC2 hold for a spec, and which of it is ours.
namespace davit::ec2::nlb {
namespace {

struct ResourceType {
  const char* kind;
  /// As in "DescribeLoadBalancers", "LoadBalancerArn" and "LoadBalancerName".
  std::string noun;
};

ResourceType balancer_type() { return {load_balancer_kind, "LoadBalancer"}; }
ResourceType target_group_type() { return {target_group_kind, "TargetGroup"}; }

Tags pairs_of(const std::vector<xml::Element>& items) {
  Tags pairs;
  for (const auto item : items) pairs[item["Key"].text()] = item["Value"].text();
  return pairs;
}

Task<void> read_tags(const Client& client, std::map<std::string, Resource>& resources) {
  constexpr std::size_t most = 20;
  for (auto next = resources.begin(); next != resources.end();) {
    std::vector<std::string> ids;
    for (; next != resources.end() && ids.size() < most; ++next) ids.push_back(next->first);
    const auto call = Call::elb("DescribeTags").set_list("ResourceArns.member", ids);
    DAVIT_CO_TRY(const auto items, co_await client.list(call, "TagDescriptions"));
    for (const auto item : items) {
      const auto found = resources.find(item["ResourceArn"].text());
      if (found != resources.end()) found->second.tags = pairs_of(item["Tags"].items());
    }
  }
  co_return ok();
}

/// By ARN and with their tags: those of `ids` that exist, and all whose name starts with a
/// `prefix` that is not empty.
Task<std::map<std::string, Resource>> find_resources(const Client& client, ResourceType type,
                                                     std::set<std::string> ids,
                                                     std::string prefix) {
  const auto set = type.noun + "s";
  const auto describe = Call::elb("Describe" + set);
  std::map<std::string, Resource> found;
  const auto keep = [&](const Items& items) {
    for (const auto item : items) {
      const auto id = item[(type.noun + "Arn").c_str()].text();
      const auto name = item[(type.noun + "Name").c_str()].text();
      if (ids.contains(id) || name.starts_with(prefix)) found[id] = {id, name, item, items.pages};
    }
  };
  if (!prefix.empty()) {
    DAVIT_CO_TRY(const auto items, co_await client.list(describe, set.c_str()));
    keep(items);
  }
  // One at a time, since one that is gone fails the whole request.
  for (const auto& id : ids) {
    if (found.contains(id)) continue;
    const auto call = Call(describe).set(type.noun + "Arns.member.1", id);
    const auto items = co_await client.list(call, set.c_str());
    if (!items && items.error().code == Code::not_found) continue;
    if (!items) co_return fail(items.error());
    keep(*items);
    if (found.contains(id)) continue;
    co_return fail(Code::bad_reply, "{}: the reply is not about {}", call.action(), id);
  }
  DAVIT_CO_CHECK(co_await read_tags(client, found));
  co_return found;
}

owned::Part to_part(const char* kind, const Resource& resource, bool ours) {
  return {.kind = kind,
          .name = resource.name,
          .id = resource.id,
          .created = parse_timestamp(resource["CreatedTime"]),
          .marked = ours,
          .evidence = owned::Part::Evidence::ours};
}

std::set<std::string> recorded_ids(const owned::Record& record, std::string_view kind) {
  std::set<std::string> ids;
  for (const auto& entry : record.parts) {
    if (entry.kind != kind || entry.id.empty()) continue;
    if (entry.state != owned::Entry::State::removed) ids.insert(entry.id);
  }
  return ids;
}

/// Upstream marks what it makes with the Service's name alone.
bool is_upstreams(const State& state, const Resource& resource) {
  return !mark_in_tags(resource.tags) && tag_value(resource.tags, service_tag) == state.service();
}

Task<void> read_listeners(const Client& client, State& state) {
  const auto call = Call::elb("DescribeListeners").set("LoadBalancerArn", state.balancer.id);
  DAVIT_CO_TRY(const auto items, co_await client.list(call, "Listeners"));
  for (const auto item : items) {
    const auto action = item["DefaultActions"]["member"];
    auto target = action["TargetGroupArn"];
    if (!target.exists())
      target = action["ForwardConfig"]["TargetGroups"]["member"]["TargetGroupArn"];
    state.listeners[text::parse_number<int>(item["Port"].text()).value_or(0)] = {
        .id = item["ListenerArn"].text(),
        .protocol = item["Protocol"].text(),
        .certificate = item["Certificates"]["member"]["CertificateArn"].text(),
        .tls_policy = item["SslPolicy"].text(),
        .target_group = target.text()};
  }
  co_return ok();
}

// Its name comes of the Service's UID, so that proves more than a name does elsewhere.
Task<void> read_balancer(const Client& client, State& state, const owned::Record& record,
                         bool search) {
  const auto ids = recorded_ids(record, load_balancer_kind);
  const auto prefix = state.name.empty() ? "a" : state.name;
  DAVIT_CO_TRY(auto found,
               co_await find_resources(client, balancer_type(), ids, search ? prefix : ""));
  for (const auto& id : ids) {
    if (!found.contains(id)) state.seen.not_found[id];
  }
  const auto* kept = record.find(load_balancer_kind);
  for (auto& [id, one] : found) {
    const bool ours =
        mark_in_tags(one.tags) == state.mark ||
        (one.name == state.name && one["Type"] == "network" && is_upstreams(state, one));
    if (ours || ids.contains(id))
      state.seen.parts.push_back(to_part(load_balancer_kind, one, ours));
    if (!ours && one.name == state.name) state.namesake = id;
    if (ours && (state.balancer.id.empty() || (kept != nullptr && kept->id == id))) {
      state.balancer = std::move(one);
    }
  }
  if (state.balancer.id.empty()) co_return ok();
  state.name = state.balancer.name;
  state.vpc = state.balancer["VpcId"];
  co_return co_await read_listeners(client, state);
}

Task<void> read_target_groups(const Client& client, State& state, const owned::Record& record,
                              bool search) {
  const auto recorded = recorded_ids(record, target_group_kind);
  std::set<std::string> in_use;
  for (const auto& [port, listener] : state.listeners) {
    if (!listener.target_group.empty()) in_use.insert(listener.target_group);
  }
  auto ids = recorded;
  ids.insert(in_use.begin(), in_use.end());
  const auto prefix = state.spec.name.empty() ? "k8s-" : name_prefix(state.spec);
  DAVIT_CO_TRY(auto found,
               co_await find_resources(client, target_group_type(), ids, search ? prefix : ""));
  for (const auto& id : recorded) {
    if (!found.contains(id)) state.seen.not_found[id];
  }
  const auto is_our_balancer = [&](const std::string& arn) {
    return state.namesake.empty() && arn.contains(fmt::format("/{}/", state.name));
  };
  for (auto& [id, one] : found) {
    // Another cluster may have a Service of the same name.
    const bool ours =
        mark_in_tags(one.tags) == state.mark ||
        (ids.contains(id) && is_upstreams(state, one) &&
         std::ranges::all_of(texts_of(one.item["LoadBalancerArns"]), is_our_balancer));
    if (ours || recorded.contains(id)) {
      state.seen.parts.push_back(to_part(target_group_kind, one, ours));
    }
    if (ours) state.target_groups.push_back(std::move(one));
  }
  co_return ok();
}

/// Without the balancer, only a target group knows its name for sure: the Service may be gone, or
/// have been restored with another UID.
Task<void> follow_tagged_name(const Client& client, State& state, const owned::Record& record,
                              bool search) {
  if (!state.balancer.id.empty() || !state.namesake.empty()) co_return ok();
  std::string name;
  for (const auto& group : state.target_groups) {
    if (name.empty() && mark_in_tags(group.tags)) name = tag_value(group.tags, balancer_name_tag);
  }
  if (name.empty() || name == state.name) co_return ok();
  // Another's balancer may have that name, and the rules with it.
  state.name = name;
  state.seen = {};
  state.target_groups.clear();
  DAVIT_CO_CHECK(co_await read_balancer(client, state, record, search));
  co_return co_await read_target_groups(client, state, record, search);
}

Task<void> read_attributes(const Client& client, ResourceType type, Resource& resource) {
  const auto call =
      Call::elb(fmt::format("Describe{}Attributes", type.noun)).set(type.noun + "Arn", resource.id);
  DAVIT_CO_TRY(const auto items, co_await client.list(call, "Attributes"));
  resource.attributes = pairs_of(items);
  co_return ok();
}

Task<void> read_details(const Client& client, State& state) {
  if (state.balancer.id.empty()) co_return ok();
  DAVIT_CO_CHECK(co_await read_attributes(client, balancer_type(), state.balancer));
  for (auto& group : state.target_groups) {
    DAVIT_CO_CHECK(co_await read_attributes(client, target_group_type(), group));
    const auto call = Call::elb("DescribeTargetHealth").set("TargetGroupArn", group.id);
    DAVIT_CO_TRY(const auto items, co_await client.list(call, "TargetHealthDescriptions"));
    for (const auto item : items) {
      if (item["TargetHealth"]["Reason"].text() == "Target.DeregistrationInProgress") continue;
      group.targets.emplace(item["Target"]["Id"].text(), item["Target"]["Port"].text());
    }
  }
  co_return ok();
}

Task<void> read_groups(const Client& client, State& state, const owned::Record& record) {
  Call call("DescribeSecurityGroups");
  if (!state.vpc.empty()) call.filter("vpc-id", state.vpc);
  DAVIT_CO_TRY(const auto items, co_await client.list(std::move(call), "securityGroupInfo"));
  auto recorded = recorded_ids(record, group_kind);
  const auto note = [&](const SecurityGroupStatus& group) {
    const bool ours = group.owner ? group.owner == state.mark : group.name == state.own_group_name;
    if (recorded.erase(group.id) == 0 && !ours) return;
    state.seen.parts.push_back({.kind = group_kind,
                                .name = group.name,
                                .id = group.id,
                                .marked = ours,
                                .evidence = owned::Part::Evidence::ours});
    if (ours && state.groups.contains(group.id)) state.own_group = group.id;
  };
  for (const auto item : items) {
    auto group = read_group(item);
    std::erase_if(group.rules, [](const SecurityRule& rule) { return rule.egress; });
    state.groups[group.id] = {tags_of(item), group.rules};
    note(group);
  }
  for (const auto& id : std::set(recorded)) {
    DAVIT_CO_TRY(const auto group, co_await find_group(client, id));
    if (group) note(*group);
    if (!group) state.seen.not_found[id];
  }
  co_return ok();
}

std::string alphanumeric_start(std::string name) {
  std::erase_if(name, [](char c) { return !text::is_alphanumeric(c); });
  return name.substr(0, 8);
}

}  // namespace

std::set<std::string> texts_of(xml::Element list, const char* member) {
  std::set<std::string> texts;
  for (const auto item : list.items())
    texts.insert((member != nullptr ? item[member] : item).text());
  return texts;
}

std::string name_prefix(const LoadBalancerSpec& spec) {
  return fmt::format("k8s-{}-{}-", alphanumeric_start(spec.namespace_name),
                     alphanumeric_start(spec.name));
}

// The rules go first, since they bear no mark, and only the other parts lead to them.
std::vector<owned::Kind> kinds() {
  return {{.name = rules_kind},
          {.name = load_balancer_kind, .single = true},
          {.name = target_group_kind},
          {.name = group_kind, .single = true}};
}

Task<State> read(Client client, LoadBalancerSpec spec, owned::Record record, owned::Depth depth) {
  const bool removing = depth == owned::Depth::removal;
  State state{.spec = spec, .mark = record.mark, .config = client.config().load_balancers};
  if (!removing) {
    DAVIT_CO_TRY(state.options, Options::read(spec, state.config));
  }
  if (!spec.uid.empty()) {
    state.name = ("a" + text::replace_all(spec.uid, "-", "")).substr(0, 32);
    DAVIT_CO_TRY(const auto hash,
                 sha256_hex(spec.cluster_name + spec.name + spec.namespace_name + spec.uid));
    state.own_group_name = name_prefix(spec) + hash.substr(0, 10);
  }
  // ELB answers a create with whatever has that name, so a search comes before each.
  const bool search = depth != owned::Depth::lookup || record.find(load_balancer_kind) == nullptr;
  DAVIT_CO_CHECK(co_await read_balancer(client, state, record, search));
  DAVIT_CO_CHECK(co_await read_target_groups(client, state, record, search));
  DAVIT_CO_CHECK(co_await follow_tagged_name(client, state, record, search));
  if (!removing) {
    DAVIT_CO_CHECK(co_await read_details(client, state));
    DAVIT_CO_CHECK(co_await read_placement(client, state));
  }
  if (!state.namesake.empty() && state.balancer.id.empty()) state.own_group_name.clear();
  DAVIT_CO_CHECK(co_await read_groups(client, state, record));
  if (!removing || !state.namesake.empty() || !state.config.member_rules) co_return state;
  for (const auto& [id, group] : state.groups) {
    if (rules_to_remove(group, state.name).empty()) continue;
    state.seen.parts.push_back(
        {.kind = rules_kind, .name = id, .id = id, .evidence = owned::Part::Evidence::ours});
  }
  co_return state;
}

Task<MarkedParts> list_parts(Client client, OwnerFilter filter) {
  MarkedParts parts;
  const auto add = [&](const char* kind, const Resource& resource) {
    const auto mark = mark_in_tags(resource.tags);
    if (!mark || !filter.passes(*mark) || !resource.tags.contains(service_tag)) return;
    parts.emplace_back(*mark, to_part(kind, resource, true));
  };
  for (const auto& [type, prefix] :
       {std::pair(balancer_type(), "a"), {target_group_type(), "k8s-"}}) {
    DAVIT_CO_TRY(const auto found, co_await find_resources(client, type, {}, prefix));
    for (const auto& [id, one] : found) add(type.kind, one);
  }
  const auto call = describe_marked("DescribeSecurityGroups", filter);
  DAVIT_CO_TRY(const auto groups, co_await client.list(call, "securityGroupInfo"));
  for (const auto item : groups) {
    add(group_kind,
        {.id = item["groupId"].text(), .name = item["groupName"].text(), .tags = tags_of(item)});
  }
  co_return parts;
}

}  // namespace davit::ec2::nlb
