#include <algorithm>

#include <davit/cloud/removal_checks.hpp>
#include <davit/core/text.hpp>

#include "resources.hpp"

namespace davit::ec2 {
namespace {

constexpr std::string_view no_such_instance = "InvalidInstanceID.NotFound";

Call about(std::string action, std::string id) {
  return Call(std::move(action)).set("InstanceId.1", std::move(id));
}

/// A zone is its region and a letter, or its region, "-" and more.
bool is_in_region(std::string_view location, std::string_view region) {
  while (location.starts_with('/')) location.remove_prefix(1);
  if (location.empty() || location == region) return true;
  return location.starts_with(region) && !text::is_digit(location[region.size()]);
}

Result<void> note_instances(const Client& client, const xml::Document& page, RecordsById& seen) {
  auto& launches = client.memory().launches.all();
  for (const auto reservation : page.root()["reservationSet"].items()) {
    if (!reservation["instancesSet"].exists()) {
      return fail(Code::bad_reply, "DescribeInstances: a reservation has no instancesSet");
    }
    for (const auto item : reservation["instancesSet"].items()) {
      DAVIT_TRY(const auto record, InstanceRecord::read(client, item));
      // A later read may miss a new one again, so its latest state is kept.
      if (launches.erase(record.id) > 0 && record.status)
        launches.emplace(record.id, *record.status);
      seen.insert_or_assign(record.id, record);
    }
  }
  return ok();
}

Task<void> describe_all(Client client, Call call, RecordsById& seen) {
  const PageVisitor note = [&](const auto& page) { return note_instances(client, page, seen); };
  co_return co_await client.list_pages(std::move(call), "reservationSet", note);
}

bool may_be_dns_name(std::string_view name) {
  constexpr std::size_t longest = 253;
  return name.contains('.') && name.size() <= longest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
}

Task<Statuses> find_by_short_name(Client client, std::string name) {
  const auto any_case = pattern_for(name, LetterCase::any);
  const auto label = pattern_for(text::to_lower(name));
  // The usual domains are spelt out for emulators, which take no pattern in this filter.
  const std::set<std::string> dns_names{
      label + ".*", label + ".ec2.internal",
      fmt::format("{}.{}.compute.internal", label, client.scope().region)};
  const std::set<std::string> names{any_case, any_case + ".*"};
  RecordsById seen;
  DAVIT_CO_CHECK(co_await describe_where(client, "private-dns-name", dns_names, seen));
  DAVIT_CO_CHECK(co_await describe_where(client, "tag:Name", names, seen));
  Statuses found;
  for (const auto& [id, record] : seen) {
    if (record.status && record.in_cluster) found.push_back(*record.status);
  }
  const auto untagged =
      std::ranges::find_if(seen, [](const auto& one) { return one.second.status.has_value(); });
  if (!found.empty() || untagged == seen.end()) co_return found;
  co_return fail(Code::not_found,
                 "instance {} has the name '{}', but lacks the tag {}: add the tag, or correct the "
                 "setting KubernetesClusterID",
                 untagged->first, name, cluster_tag_key(client.config()));
}

}  // namespace

Result<void> require_same_scope(const Client& client, const InstanceIdentifier& id) {
  const auto& scope = client.scope();
  if (const auto foreign = foreign_to(provider_name, scope, id)) {
    return fail(Code::not_mine, "{}", foreign->reason);
  }
  if (!is_in_region(id.location, scope.region)) {
    return fail(Code::not_mine, "{} is outside the configured region, {}", id.provider_id(),
                scope.region);
  }
  if (!is_id(id.id, "i")) return fail(Code::not_mine, "'{}' is no EC2 instance id", id.id);
  return ok();
}

Task<std::optional<InstanceRecord>> describe_instance(Client client, std::string id) {
  DAVIT_CO_TRY(const auto reply, co_await client.send(about("DescribeInstances", id)));
  if (!reply.refused_with(no_such_instance)) {
    if (reply.refusal) co_return fail(reply.refusal->error);
    const auto root = reply.document.root();
    RecordsById seen;
    DAVIT_CO_CHECK(note_instances(client, reply.document, seen));
    if (const auto found = seen.find(id); found != seen.end()) co_return std::move(found->second);
    if (!root["reservationSet"].exists() || !seen.empty() || !root["nextToken"].text().empty()) {
      co_return fail(Code::bad_reply, "DescribeInstances: the reply is not about {}", id);
    }
  }
  // An instance that has really ended stays listed as terminated for far longer than this.
  const auto& launches = client.memory().launches.all();
  if (!launches.contains(id)) co_return std::nullopt;
  co_return InstanceRecord{.id = id, .status = launches.at(id)};
}

Task<void> describe_where(Client client, std::string filter, std::set<std::string> wanted,
                          RecordsById& seen) {
  const std::vector<std::string> values(wanted.begin(), wanted.end());
  for (std::size_t at = 0; at < values.size(); at += most_filter_values) {
    Call call("DescribeInstances");
    call.filter(filter,
                std::span(values).subspan(at, std::min(most_filter_values, values.size() - at)));
    DAVIT_CO_CHECK(co_await describe_all(client, std::move(call), seen));
  }
  co_return ok();
}

Task<InstanceRecord> require_instance(Client client, InstanceIdentifier id) {
  DAVIT_CO_CHECK(require_same_scope(client, id));
  DAVIT_CO_TRY(const auto record, co_await describe_instance(client, id.id));
  if (record && record->status) co_return *record;
  co_return fail(Code::not_found, "there is no instance {}", id.id);
}

Task<Lookup> find_instance(Client client, InstanceIdentifier id) {
  if (const auto in_scope = require_same_scope(client, id); !in_scope)
    co_return NotMine{in_scope.error().message};
  DAVIT_CO_TRY(const auto record, co_await describe_instance(client, id.id));
  if (record && record->status) co_return *record->status;
  co_return Absent{.scope = client.scope(), .reason = record ? record->end_reason : ""};
}

Task<Statuses> find_instances(Client client, LookupBatch batch) {
  std::set<std::string> asked_ids;
  for (const auto& id : batch.ids) {
    if (is_id(id, "i")) asked_ids.insert(id);
  }
  std::map<std::string, std::set<std::string>> names_by_id;
  std::set<std::string> dns_names;
  std::set<std::string> name_patterns;
  for (const auto& given : batch.names) {
    const auto name = text::to_lower(given);
    // A host name of the form "i-0123456789abcdef0.<any domain>" names that instance.
    if (const std::string id(short_name_of(name)); is_id(id, "i")) {
      asked_ids.insert(id);
      names_by_id[id].insert(name);
    } else if (may_be_dns_name(name)) {
      dns_names.insert(name);
    }
    if (!name.empty()) name_patterns.insert(pattern_for(name, LetterCase::any));
  }
  RecordsById seen;
  DAVIT_CO_CHECK(co_await describe_where(client, "instance-id", asked_ids, seen));
  DAVIT_CO_CHECK(co_await describe_where(client, "private-dns-name", dns_names, seen));
  DAVIT_CO_CHECK(co_await describe_where(client, "tag:Name", name_patterns, seen));

  Statuses found;
  for (const auto& [id, record] : seen) {
    // Other VPCs of the account may use the same private names.
    if (!record.status || !(record.in_cluster || asked_ids.contains(id))) continue;
    found.push_back(*record.status);
    if (!names_by_id.contains(id)) continue;
    auto fields = record.status->fields();
    names_by_id[id].insert(fields.aliases.begin(), fields.aliases.end());
    fields.aliases.assign(names_by_id[id].begin(), names_by_id[id].end());
    DAVIT_CO_TRY(found.back(), InstanceStatus::make(std::move(fields)));
  }
  co_return found;
}

Task<Statuses> list_instances(Client client, InstanceFilter filter) {
  Statuses found;
  if (filter.name && !filter.name->empty() && !filter.owner) {
    const LookupBatch batch{.names = {*filter.name}};
    DAVIT_CO_TRY(found, co_await find_instances(client, batch));
  } else if (filter.short_name && !filter.short_name->empty() && !filter.owner) {
    DAVIT_CO_TRY(found, co_await find_by_short_name(client, *filter.short_name));
  } else {
    Call call("DescribeInstances");
    if (const auto& mark = filter.owner)
      call = describe_marked(call.action(), {mark->cluster, mark->owner});
    RecordsById seen;
    DAVIT_CO_CHECK(co_await describe_all(client, std::move(call), seen));
    for (const auto& [id, record] : seen) {
      if (record.status) found.push_back(*record.status);
    }
    for (const auto& [id, launch] : client.memory().launches.all()) {
      if (!seen.contains(id)) found.push_back(launch);
    }
  }
  std::erase_if(found, [&](const InstanceStatus& one) { return !filter.passes(one); });
  co_return found;
}

Task<bool> terminate_instance(Client client, InstanceIdentifier id) {
  DAVIT_CO_CHECK(require_same_scope(client, id));
  DAVIT_CO_TRY(const auto reply, co_await client.send(about("TerminateInstances", id.id)));
  if (!reply.refusal) co_return true;
  if (reply.refused_with(no_such_instance)) {
    if (!client.memory().launches.all().contains(id.id)) co_return false;
    co_return fail(Code::failed_precondition, "EC2 does not yet know the new instance {}", id.id);
  }
  const auto& error = reply.refusal->error;
  if (error.code == Code::not_found || error.code == Code::failed_precondition) {
    // A repeat may be refused over a part of the instance that has gone already.
    DAVIT_CO_TRY(const auto record, co_await describe_instance(client, id.id));
    if (!record || !record->status || record->status->state() == InstanceState::deleting) {
      co_return record.has_value();
    }
  }
  co_return fail(error);
}

Task<void> set_power(Client client, InstanceIdentifier id, bool on) {
  DAVIT_CO_CHECK(require_same_scope(client, id));
  const auto call = about(on ? "StartInstances" : "StopInstances", id.id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(call));
  if (!reply.refusal) co_return ok();
  const auto& error = reply.refusal->error;
  if (!reply.refused_with("IncorrectInstanceState") && !reply.refused_with(no_such_instance)) {
    co_return fail(error);
  }
  // EC2's message does not name the state, and may answer not-found for a new instance.
  DAVIT_CO_TRY(const auto record, co_await require_instance(client, id));
  const auto& state = record.status->fields().native_state;
  if (state == (on ? "pending" : "stopping")) co_return ok();
  co_return fail(Code::failed_precondition, "instance {} is {}, so it cannot be {} now", id.id,
                 state, on ? "started" : "stopped");
}

Task<void> request_reboot(Client client, InstanceIdentifier id, RebootKind kind) {
  if (kind == RebootKind::hard) {
    co_return fail(Code::unsupported, "EC2 has no hard reboot, but forces a soft one that hangs");
  }
  // EC2 accepts the request for a terminated instance, and ignores it.
  DAVIT_CO_TRY(const auto record, co_await require_instance(client, id));
  if (const auto& state = record.status->fields().native_state; state != "running") {
    co_return fail(Code::failed_precondition, "it is {}", state);
  }
  DAVIT_CO_CHECK(co_await client.fetch(about("RebootInstances", id.id)));
  co_return ok();
}

Task<std::string> fetch_console(Client client, InstanceIdentifier id) {
  DAVIT_CO_CHECK(require_same_scope(client, id));
  const auto call = Call("GetConsoleOutput").set("InstanceId", id.id);
  DAVIT_CO_TRY(auto reply, co_await client.send(Call(call).set("Latest", "true")));
  // Only Nitro types give the latest. The others give what was kept at the last change of state.
  if (reply.refused_with("UnsupportedOperation")) {
    DAVIT_CO_TRY(reply, co_await client.send(call));
  }
  if (reply.refusal) co_return fail(reply.refusal->error);
  if (auto output = text::base64_decode(reply.document.root()["output"].text())) co_return *output;
  co_return fail(Code::bad_reply, "GetConsoleOutput: the output is no base64");
}

}  // namespace davit::ec2
