#include <algorithm>
#include <array>

#include <davit/cloud/owned/record.hpp>
#include <davit/core/detail/json.hpp>

namespace davit::owned {
namespace {

using davit::detail::put;
using davit::detail::put_time;

constexpr std::array<std::string_view, 6> state_names{"Expected", "Created",   "Present",
                                                      "Lost",     "Duplicate", "Removed"};

Result<Entry> read_entry(json::View view) {
  const auto time = [&](std::string_view key) { return parse_timestamp(view[key].text()); };
  const auto state = davit::detail::find_named<Entry::State>(state_names, view["state"].text());
  Entry entry{.kind = view["kind"].text(),
              .name = view["name"].text(),
              .id = view["id"].text(),
              .handle = view["handle"].text(),
              .state = state.value_or(Entry::State::expected),
              .created = time("createTime"),
              .absent_since = time("absentSince")};
  if (!state || entry.kind.empty() || entry.id.empty() != (state == Entry::State::expected)) {
    return fail(Code::invalid_argument, "needs a kind, a state, and an id unless it is Expected");
  }
  if (view["lastAttemptTime"].exists()) {
    const auto last = time("lastAttemptTime").value_or(WallTime());
    entry.attempts = {.first = time("firstAttemptTime").value_or(last),
                      .last = last,
                      .unsettled = view["unsettled"].as_bool().value_or(false),
                      .doubted = view["doubted"].as_bool().value_or(false)};
  }
  return entry;
}

json::Object write_entry(const Entry& entry) {
  json::Object object{{"kind", entry.kind},
                      {"state", state_names.at(std::to_underlying(entry.state))}};
  put(object, "name", entry.name);
  put(object, "id", entry.id);
  put(object, "handle", entry.handle);
  put_time(object, "createTime", entry.created);
  put_time(object, "absentSince", entry.absent_since);
  if (const auto& attempts = entry.attempts) {
    put_time(object, "firstAttemptTime", attempts->first);
    put_time(object, "lastAttemptTime", attempts->last);
    if (attempts->unsettled) object["unsettled"] = true;
    if (attempts->doubted) object["doubted"] = true;
  }
  return object;
}

}  // namespace

const Entry* Record::find(std::string_view kind, std::string_view name) const {
  const auto found = std::ranges::find_if(
      parts, [&](const Entry& entry) { return entry.is_kept() && entry.fits(kind, name); });
  return found != parts.end() ? &*found : nullptr;
}

Result<Record> Record::from_json(json::View view) {
  Record record{.mark = {.cluster = view["clusterID"].text(), .owner = view["ownerID"].text()},
                .recovered = view["recovered"].as_bool().value_or(false),
                .empty_since = parse_timestamp(view["emptySince"].text())};
  if (const auto scope = view["scope"].text(); !scope.empty()) {
    DAVIT_TRY(record.scope, Scope::parse(scope));
  }
  for (const auto item : view["parts"].items()) {
    auto entry = read_entry(item);
    if (!entry) return fail(entry.error().within(fmt::format("parts[{}]", record.parts.size())));
    record.parts.push_back(*std::move(entry));
  }
  return record;
}

json::Object Record::to_json() const {
  json::Object object;
  put(object, "clusterID", mark.cluster);
  put(object, "ownerID", mark.owner);
  if (scope) object["scope"] = scope->to_string();
  json::Array list;
  for (const auto& entry : parts) list.emplace_back(write_entry(entry));
  if (!list.empty()) object["parts"] = std::move(list);
  if (recovered) object["recovered"] = true;
  put_time(object, "emptySince", empty_since);
  return object;
}

}  // namespace davit::owned
