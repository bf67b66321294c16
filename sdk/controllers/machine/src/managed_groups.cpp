#include "owned_instance.hpp"

namespace davit::machine {

void GroupsSpec::fill_groups(bool has_bastion) {
  auto& control = groups["controlplane"];
  auto& worker = groups["worker"];
  auto& bastion = groups["bastion"];
  const auto add = [&](std::vector<SecurityRule>& group, const Rules& list, const char* name) {
    const auto rules = to_security_rules(list);
    if (rules) group.insert(group.end(), rules->begin(), rules->end());
    if (!rules) valid = fail(rules.error().within(name));
  };
  add(control, control_plane_nodes_security_group_rules, "controlPlaneNodesSecurityGroupRules");
  add(worker, worker_nodes_security_group_rules, "workerNodesSecurityGroupRules");
  const auto from = [](const char* role, int first, int last, const char* protocol = "tcp") {
    return SecurityRule{
        .protocol = protocol, .port_min = first, .port_max = last, .remote_managed_group = role};
  };
  control.push_back(from("controlplane", 2379, 2380));
  for (const auto* role : {"controlplane", "worker"}) {
    auto& group = groups[role];
    add(group, all_nodes_security_group_rules, "allNodesSecurityGroupRules");
    group.push_back(from("bastion", 22, 22));
    control.insert(control.end(), {from(role, 6443, 6443), from(role, 10250, 10250)});
    worker.insert(worker.end(), {from(role, 10250, 10250), from(role, 30000, 32767),
                                 from(role, 30000, 32767, "udp")});
    if (!allow_all_in_cluster_traffic) continue;
    for (auto* peer : {&control, &worker}) peer->push_back({.remote_managed_group = role});
  }
  for (const auto& cidr : allowed_cidrs.value_or(std::vector<std::string>{"0.0.0.0/0"})) {
    control.push_back({.protocol = "tcp", .port_min = 6443, .remote_cidr = cidr});
    bastion.push_back({.protocol = "tcp", .port_min = 22, .remote_cidr = cidr});
  }
  if (!has_bastion) groups.erase("bastion");
  for (auto& [role, rules] : groups) {
    rules.insert(rules.end(), {{.egress = true}, {.egress = true, .ipv6 = true}});
    if (has_bastion) continue;
    std::erase_if(rules, [](const auto& rule) { return rule.remote_managed_group == "bastion"; });
  }
}

Task<StatusUpdate> advance_groups(Dependencies& with, runtime::StatusWriter<CloudCluster>& writer) {
  auto asked = writer.object().spec.groups;
  if (asked) asked->fill_groups(writer.object().spec.has_bastion());
  const bool wanted = asked && !writer.metadata().deletion_timestamp;
  auto& [record, ids] = writer.status().groups;
  // A restore may have emptied the record, and the groups then exist all the same.
  if (!wanted && record.mark.owner.empty()) record.recovered = true;
  record.mark = {writer.status().cluster_id, groups_owner};
  const SecurityGroupsSpec spec{
      fmt::format("davit-{:.100}-{:.8}-", writer.metadata().name, record.mark.cluster),
      writer.object().spec.primary_network,
      asked.value_or(GroupsSpec()).groups,
      {"bastion"}};
  const auto driver = std::make_shared<SecurityGroupDriver>(with.cloud, spec);

  Result<owned::Progress> progress = owned::Progress{.state = owned::Progress::State::done};
  if (wanted && !asked->valid) {
    progress = fail(asked->valid.error());
  } else if (wanted) {
    progress = co_await with.engine.ensure(driver, record, writer.saver(record));
  } else if (!record.parts.empty() || (asked && with.cloud.has(Capability::security_groups))) {
    progress = co_await with.engine.ensure_removed(driver, record, writer.saver(record));
  }
  StatusUpdate update{.reason = wanted ? "WaitingForSecurityGroups" : "DeletingSecurityGroups"};
  if (progress) {
    with.report_spared(writer, *progress);
    update = {progress->done(), progress->done() ? "Ready" : update.reason, progress->message,
              Severity::normal, Requeue{progress->retry_after}};
    // Instances wait for an id, so it shows only once the group has had its rules.
    const auto seen = driver->ids(record);
    std::erase_if(ids, [&](const auto& id) { return !seen.contains(id.first); });
    if (progress->done()) ids = seen;
  } else {
    update = with.describe_refusal(progress.error().within("spec.managedSecurityGroups"));
  }
  writer.set_condition("SecurityGroupsReady", update.status, update.reason, update.message);
  if (wanted || update.status != true) co_return update;
  writer.status().groups = {};
  writer.status().conditions.remove("SecurityGroupsReady");
  co_return update;
}

}  // namespace davit::machine
