#include <algorithm>
#include <set>

#include <davit/cloud/security_group.hpp>

#include "rules.hpp"

namespace davit::testing::conformance {
namespace {

/// Waits until the group shows all of `rules`, or none, and gives them as it shows them.
Result<std::vector<SecurityRule>> await_rules(Trial& trial, const std::string& id,
                                              const std::vector<SecurityRule>& rules,
                                              bool present) {
  std::set<std::string> wanted;
  for (const auto& rule : rules) wanted.insert(shown(rule));
  std::vector<SecurityRule> found;
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto group, trial.call(&SecurityGroups::find_security_group, id));
    if (!group) return broken("find_security_group does not show {}", id);
    found.clear();
    std::string all;
    for (const auto& rule : group->rules) {
      DAVIT_TRY(const auto canonical, rule.canonical());
      if (wanted.contains(shown(canonical))) found.push_back(rule);
      all += fmt::format(" '{}'", shown(canonical));
    }
    if (found.size() == (present ? wanted.size() : 0)) return ok();
    return broken("after {} rules were {}, the group shows{}", wanted.size(),
                  present ? "added" : "removed", all);
  }));
  return found;
}

Result<void> check_group_lists(Trial& trial, const OwnerMark& mark, std::size_t count) {
  for (const auto& filter : {OwnerFilter{mark.cluster, mark.owner}, OwnerFilter{mark.cluster},
                             OwnerFilter{}, OwnerFilter{mark.cluster, "another"}}) {
    DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
      DAVIT_TRY(const auto groups, trial.call(&SecurityGroups::list_security_groups, filter));
      std::size_t ours = 0;
      for (const auto& group : groups) {
        if (!group.owner || !filter.passes(*group.owner)) {
          return broken("the list holds {}, whose mark does not pass the filter", group.id);
        }
        if (group.owner == mark && group.name.starts_with(trial.prefix)) ++ours;
      }
      if (ours == count || !filter.passes(mark)) return ok();
      return broken("the list holds {} of {} groups by mark and name", ours, count);
    }));
  }
  return ok();
}

Result<void> check_group_rules(Trial& trial, const std::string& id, const std::string& other) {
  std::vector<SecurityRule> rules{
      {.protocol = "tcp", .port_min = 22, .remote_cidr = "10.0.0.0/8", .description = "SSH"},
      {.protocol = "udp", .remote_cidr = "2001:db8::/32"},
      {.protocol = "icmp", .port_min = 8},
      {.protocol = "ipip", .remote_group = id},
      {.remote_group = other, .description = "peers"},
      {.egress = true, .protocol = "tcp", .port_min = 80, .port_max = 90}};
  for (auto& rule : rules) {
    DAVIT_TRY(rule, rule.canonical());
  }
  DAVIT_CHECK(trial.call(&SecurityGroups::add_security_rules, id, rules));
  DAVIT_TRY(const auto added, await_rules(trial, id, rules, true));
  const auto again = trial.call(&SecurityGroups::add_security_rules, id, {rules.front()});
  if (again || again.error().code != Code::already_exists) {
    return broken("adding a rule twice gave {}", again ? "no error" : shown(again.error()));
  }
  for (int time = 0; time < 2; ++time) {
    DAVIT_CHECK(trial.call(&SecurityGroups::remove_security_rules, id, added));
    DAVIT_CHECK(await_rules(trial, id, rules, false));
  }
  return ok();
}

Result<void> check_group_deletion(Trial& trial, const std::string& id) {
  DAVIT_TRY(const bool accepted, trial.call(&SecurityGroups::delete_security_group, id));
  if (!accepted) return broken("deleting {} answered not-found", id);
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto group, trial.call(&SecurityGroups::find_security_group, id));
    DAVIT_TRY(const bool again, trial.call(&SecurityGroups::delete_security_group, id));
    return group || again ? broken("{} was deleted, and is still found", id) : ok();
  });
}

}  // namespace

Result<void> check_security_groups(Trial& trial) {
  const auto mark = trial.new_mark();
  const auto& interfaces = trial.subject.spec.interfaces;
  const auto network = interfaces.empty() ? "" : interfaces.front().network;
  std::vector<std::string> ids;
  auto result = [&]() -> Result<void> {
    for (const auto* ending : {"-a", "-b"}) {
      DAVIT_TRY(const auto group, trial.call(&SecurityGroups::create_security_group,
                                             trial.prefix + ending, network, mark));
      ids.push_back(group.id);
      if (group.owner != mark) return broken("the new group {} lacks the mark", group.id);
    }
    DAVIT_CHECK(check_group_lists(trial, mark, ids.size()));
    return check_group_rules(trial, ids[0], ids[1]);
  }();
  for (const auto& id : ids) {
    const auto deleted = check_group_deletion(trial, id);
    if (result) result = deleted;
  }
  return result;
}

}  // namespace davit::testing::conformance
