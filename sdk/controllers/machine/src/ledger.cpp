#include "ledger.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {

using detail::put_object;
using runtime::detail::put_time;

void Ledger::expect(ResourceKind kind, std::size_t count) {
  if (count > 0) expected_[kind] = std::max(expected_[kind], count);
}

void Ledger::forget(ResourceKind kind) { expected_.erase(kind); }

void Ledger::note_listed(const std::vector<OwnedResource>& resources) {
  auto known = deleted_;
  for (const auto& resource : resources) known[resource.kind].insert(resource.id);
  for (const auto& [kind, ids] : known) expect(kind, ids.size());
}

void Ledger::note_deleted(ResourceKind kind, const std::string& id) { deleted_[kind].insert(id); }

std::optional<ResourceKind> Ledger::unaccounted() const {
  for (const auto& [kind, count] : expected_) {
    const auto deleted = deleted_.find(kind);
    if (deleted == deleted_.end() || deleted->second.size() < count) return kind;
  }
  return std::nullopt;
}

Ledger Ledger::from_json(json::View view) {
  constexpr std::array kinds{ResourceKind::floating_ip, ResourceKind::instance, ResourceKind::port,
                             ResourceKind::volume, ResourceKind::other};
  Ledger ledger;
  ledger.empty_since = parse_timestamp(view["emptySince"].text());
  for (const auto kind : kinds) {
    const auto count = view["expected"][to_string(kind)].as_int().value_or(0);
    ledger.expect(kind, static_cast<std::size_t>(std::max<std::int64_t>(count, 0)));
    for (const auto& id : view["deleted"][to_string(kind)].items()) {
      ledger.note_deleted(kind, id.text());
    }
  }
  return ledger;
}

json::Object Ledger::to_json() const {
  json::Object expected;
  for (const auto& [kind, count] : expected_) {
    expected[to_string(kind)] = static_cast<std::int64_t>(count);
  }
  json::Object deleted;
  for (const auto& [kind, ids] : deleted_) {
    deleted[to_string(kind)] = json::Array(ids.begin(), ids.end());
  }
  json::Object object;
  put_object(object, "expected", std::move(expected));
  put_object(object, "deleted", std::move(deleted));
  put_time(object, "emptySince", empty_since);
  return object;
}

}  // namespace davit::machine
