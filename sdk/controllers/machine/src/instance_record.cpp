#include "instance_record.hpp"

#include <algorithm>

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {

using detail::put;
using detail::put_object;
using runtime::detail::put_time;

std::optional<Scope> scope_from_text(std::string_view text) {
  auto scope = Scope::parse(text);
  if (!scope) return std::nullopt;
  return *std::move(scope);
}

std::optional<InstanceIdentifier> InstanceRecord::identifier(const Cloud& cloud) const {
  auto parsed = cloud.read_provider_id(provider_id);
  if (!parsed) return std::nullopt;
  parsed->scope = scope;
  return *std::move(parsed);
}

Ownership InstanceRecord::ownership() const {
  return {
      .mark = mark, .scope = scope, .unsettled_attempt = std::max(create_attempt, attach_attempt)};
}

InstanceRecord InstanceRecord::from_json(json::View view) {
  InstanceRecord record{
      .mark = {.cluster = view["clusterID"].text(), .owner = view["ownerID"].text()},
      .scope = scope_from_text(view["scope"].text()),
      .provider_id = view["providerID"].text(),
      .spec_hash = view["specHash"].text(),
      .create_attempt = parse_timestamp(view["createAttemptTime"].text()),
      .attach_attempt = parse_timestamp(view["attachAttemptTime"].text()),
      .absent_since = parse_timestamp(view["absentSince"].text()),
      .lost = view["instanceLost"].as_bool().value_or(false),
      .may_have_duplicates = view["mayHaveDuplicates"].as_bool().value_or(false),
      .floating_ip = view["floatingIP"].text(),
      .state = view["instanceState"].text(),
      .ledger = Ledger::from_json(view["ledger"])};
  for (const auto& item : view["addresses"].items()) {
    record.addresses.push_back({.type = item["type"].text(), .address = item["address"].text()});
  }
  return record;
}

json::Object InstanceRecord::to_json() const {
  json::Object object;
  put(object, "clusterID", mark.cluster);
  put(object, "ownerID", mark.owner);
  if (scope) object["scope"] = scope->to_string();
  put(object, "providerID", provider_id);
  put(object, "specHash", spec_hash);
  put_time(object, "createAttemptTime", create_attempt);
  put_time(object, "attachAttemptTime", attach_attempt);
  put_time(object, "absentSince", absent_since);
  if (lost) object["instanceLost"] = true;
  put_object(object, "ledger", ledger.to_json());
  if (may_have_duplicates) object["mayHaveDuplicates"] = true;
  put(object, "floatingIP", floating_ip);
  put(object, "instanceState", state);
  json::Array list;
  for (const auto& [type, address] : addresses) {
    list.emplace_back(json::Object{{"type", type}, {"address", address}});
  }
  if (!list.empty()) object["addresses"] = std::move(list);
  return object;
}

}  // namespace davit::machine
