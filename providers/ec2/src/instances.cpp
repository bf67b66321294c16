#include "instances.hpp"

#include <algorithm>
#include <set>

#include <davit/core/text.hpp>

#include "marks.hpp"

namespace davit::ec2 {
namespace {

constexpr std::string_view no_such_instance = "InvalidInstanceID.NotFound";

/// By id, terminated ones included.
using RecordsById = std::map<std::string, InstanceRecord>;

/// A zone is its region and a letter, or its region, "-" and more.
bool is_in_region(std::string_view location, std::string_view region) {
  while (location.starts_with('/')) location.remove_prefix(1);
  if (location.empty() || location == region) return true;
  if (!location.starts_with(region)) return false;
  const char next = location[region.size()];
  return !text::is_digit(next);
}

Result<void> note_reservation(const Client& client, xml::Element reservation, RecordsById& seen) {
  const auto items = reservation["instancesSet"].items();
  if (!reservation["instancesSet"].exists()) {
    return fail(Code::bad_reply, "DescribeInstances: a reservation has no instancesSet");
  }
  auto& launches = client.session().launches;
  for (const auto item : items) {
    DAVIT_TRY(auto record, InstanceRecord::read(item, client.config(), client.scope()));
    if (record.status) {
      launches.update(client.scope(), record.id, *record.status);
    } else {
      launches.forget(client.scope(), record.id);
    }
    const auto id = record.id;
    seen.insert_or_assign(id, std::move(record));
  }
  return ok();
}

Task<void> describe_all(Client client, Call call, RecordsById& seen) {
  const ItemVisitor note = [&](xml::Element item) { return note_reservation(client, item, seen); };
  co_return co_await client.list(std::move(call), "reservationSet", note);
}

/// Unlike `InstanceId`, a filter does not fail the request over one unknown id.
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

/// A host name of the form "i-0123456789abcdef0.<any domain>" names that instance.
std::string id_in_name(std::string_view name) {
  const auto label = name.substr(0, name.find('.'));
  return std::string(is_id(label, "i") ? label : "");
}

bool may_be_dns_name(std::string_view name) {
  constexpr std::size_t longest = 253;
  return name.contains('.') && name.size() <= longest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
}

Result<InstanceStatus> with_names_by_id(const InstanceStatus& status,
                                        const std::multimap<std::string, std::string>& names) {
  auto [name, end] = names.equal_range(status.identifier().id);
  if (name == end) return status;
  auto fields = status.fields();
  for (; name != end; ++name) {
    if (std::ranges::count(fields.aliases, name->second) == 0)
      fields.aliases.push_back(name->second);
  }
  return InstanceStatus::make(std::move(fields));
}

Task<std::vector<InstanceStatus>> find_by_short_name(Client client, std::string name) {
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
  std::vector<InstanceStatus> found;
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

Result<void> check_reach(const Client& client, const InstanceIdentifier& id) {
  const auto& scope = client.scope();
  if (!id.provider.empty() && id.provider != provider_name) {
    return fail(Code::not_mine, "it belongs to provider '{}'", id.provider);
  }
  if (!is_in_region(id.location, scope.region)) {
    return fail(Code::not_mine, "{} is outside the configured region, {}", id.provider_id(),
                scope.region);
  }
  if (id.scope && *id.scope != scope) {
    return fail(Code::not_mine, "it belongs to {}, and the credentials are for {}",
                id.scope->to_string(), scope.to_string());
  }
  if (!is_id(id.id, "i")) return fail(Code::not_mine, "'{}' is no EC2 instance id", id.id);
  return ok();
}

Task<std::optional<InstanceRecord>> describe_instance(Client client, std::string id) {
  Call call("DescribeInstances");
  call.set("InstanceId.1", id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (!reply.refused_with(no_such_instance)) {
    if (reply.refusal) co_return fail(reply.refusal->error);
    const auto root = reply.document.root();
    RecordsById seen;
    for (const auto reservation : root["reservationSet"].items()) {
      DAVIT_CO_CHECK(note_reservation(client, reservation, seen));
    }
    if (const auto found = seen.find(id); found != seen.end()) co_return std::move(found->second);
    if (!root["reservationSet"].exists() || !seen.empty() || !root["nextToken"].text().empty()) {
      co_return fail(Code::bad_reply, "DescribeInstances: the reply is not about {}", id);
    }
  }
  // An instance that has really ended stays listed as terminated for far longer than this.
  const auto recent = client.session().launches.in(client.scope());
  const auto launch = recent.find(id);
  if (launch == recent.end()) co_return std::nullopt;
  co_return InstanceRecord{.id = id, .status = launch->second};
}

Task<std::vector<InstanceRecord>> describe_launched_with(Client client, std::string token) {
  Call call("DescribeInstances");
  call.filter("client-token", token);
  RecordsById seen;
  DAVIT_CO_CHECK(co_await describe_all(client, std::move(call), seen));
  std::vector<InstanceRecord> records;
  records.reserve(seen.size());
  for (auto& [id, record] : seen) records.push_back(std::move(record));
  co_return records;
}

Task<Lookup> find_instance(Client client, InstanceIdentifier id) {
  if (const auto reach = check_reach(client, id); !reach) co_return NotMine{reach.error().message};
  DAVIT_CO_TRY(const auto record, co_await describe_instance(client, id.id));
  if (record && record->status) co_return *record->status;
  co_return Absent{.scope = client.scope(), .reason = record ? record->end_reason : ""};
}

Task<std::vector<InstanceStatus>> find_instances(Client client, LookupBatch batch) {
  std::set<std::string> asked_ids;
  for (const auto& id : batch.ids) {
    if (is_id(id, "i")) asked_ids.insert(id);
  }
  std::multimap<std::string, std::string> names_by_id;
  std::set<std::string> dns_names;
  std::set<std::string> name_patterns;
  for (const auto& given : batch.names) {
    const auto name = text::to_lower(given);
    if (const auto id = id_in_name(name); !id.empty()) {
      asked_ids.insert(id);
      names_by_id.emplace(id, name);
    } else if (may_be_dns_name(name)) {
      dns_names.insert(name);
    }
    if (!name.empty()) name_patterns.insert(pattern_for(name, LetterCase::any));
  }
  RecordsById seen;
  DAVIT_CO_CHECK(co_await describe_where(client, "instance-id", asked_ids, seen));
  DAVIT_CO_CHECK(co_await describe_where(client, "private-dns-name", dns_names, seen));
  DAVIT_CO_CHECK(co_await describe_where(client, "tag:Name", name_patterns, seen));

  std::vector<InstanceStatus> found;
  for (const auto& [id, record] : seen) {
    // Other VPCs of the account may use the same private names.
    if (!record.status || !(record.in_cluster || asked_ids.contains(id))) continue;
    DAVIT_CO_TRY(const auto status, with_names_by_id(*record.status, names_by_id));
    found.push_back(status);
  }
  co_return found;
}

Task<std::vector<InstanceStatus>> list_instances(Client client, InstanceFilter filter) {
  std::vector<InstanceStatus> found;
  if (filter.name && !filter.name->empty() && !filter.owner) {
    const LookupBatch batch{.names = {*filter.name}};
    DAVIT_CO_TRY(found, co_await find_instances(client, batch));
  } else if (filter.short_name && !filter.short_name->empty() && !filter.owner) {
    DAVIT_CO_TRY(found, co_await find_by_short_name(client, *filter.short_name));
  } else {
    Call call("DescribeInstances");
    if (filter.owner) {
      filter_by_mark(call, {.cluster = filter.owner->cluster, .owner = filter.owner->owner});
    }
    RecordsById seen;
    DAVIT_CO_CHECK(co_await describe_all(client, std::move(call), seen));
    for (const auto& [id, record] : seen) {
      if (record.status) found.push_back(*record.status);
    }
    for (const auto& [id, launch] : client.session().launches.in(client.scope())) {
      if (!seen.contains(id)) found.push_back(launch);
    }
  }
  std::erase_if(found, [&](const InstanceStatus& one) { return !filter.passes(one); });
  co_return found;
}

Task<bool> terminate_instance(Client client, InstanceIdentifier id) {
  DAVIT_CO_CHECK(check_reach(client, id));
  Call call("TerminateInstances");
  call.set("InstanceId.1", id.id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (!reply.refusal) co_return true;
  if (reply.refused_with(no_such_instance)) {
    if (!client.session().launches.in(client.scope()).contains(id.id)) co_return false;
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

Task<void> set_instance_power(Client client, InstanceIdentifier id, bool on) {
  DAVIT_CO_CHECK(check_reach(client, id));
  Call call(std::string(on ? "Start" : "Stop") + "Instances");
  call.set("InstanceId.1", id.id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (!reply.refusal) co_return ok();
  const auto& error = reply.refusal->error;
  if (!reply.refused_with("IncorrectInstanceState") && !reply.refused_with(no_such_instance)) {
    co_return fail(error);
  }
  // EC2's message does not name the state, and may answer not-found for a new instance.
  DAVIT_CO_TRY(const auto record, co_await describe_instance(client, id.id));
  if (!record || !record->status) co_return fail(Code::not_found, "there is no instance {}", id.id);
  const auto& state = record->status->fields().native_state;
  if (state == (on ? "pending" : "stopping")) co_return ok();
  co_return fail(Code::failed_precondition, "instance {} is {}, so it cannot be {} now", id.id,
                 state, on ? "started" : "stopped");
}

}  // namespace davit::ec2
