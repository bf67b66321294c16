#include "instances.hpp"

namespace davit::machine {

void recover_parts(InstanceRecord& record, const Cloud& cloud, const InstanceDriver& driver,
                   WallTime created) {
  using State = owned::Entry::State;
  const auto& provider_id = record.provider_id;
  auto& parts = record.parts;
  if (!parts.empty() || (!record.recovered && provider_id.empty() && record.legacy.empty())) return;
  const auto document = json::Document::parse(json::write(record.legacy)).value();
  const auto old = document.root();
  const auto attempts = [&](std::string_view key, bool doubted) -> std::optional<owned::Attempts> {
    const auto last = parse_timestamp(old[key].text());
    if (!last && !doubted) return std::nullopt;
    const auto time = last.value_or(created);
    return owned::Attempts{.first = std::min(created, time),
                           .last = time,
                           .unsettled = last.has_value(),
                           .doubted = doubted};
  };

  // Anything may have come of a create that was under way when a backup was taken.
  auto creates = attempts("createAttemptTime", old["mayHaveDuplicates"].exists() ||
                                                   (record.recovered && provider_id.empty()));
  if (creates && !provider_id.empty()) creates->unsettled = false;
  for (const auto& [kind, name] : driver.expected()) {
    if (creates || parts.empty())
      parts.push_back({.kind = kind, .name = name, .attempts = creates});
  }
  if (auto& instance = parts.front(); !provider_id.empty()) {
    instance.id =
        cloud.read_provider_id(provider_id).value_or(InstanceIdentifier{.id = provider_id}).id;
    instance.handle = provider_id;
    // Release 0.1 kept the attempt until a lookup had shown the instance.
    instance.state = old["createAttemptTime"].exists() ? State::created : State::present;
    if (old["instanceLost"].exists()) instance.state = State::lost;
    instance.absent_since = parse_timestamp(old["absentSince"].text());
  }

  const auto ledger = old["ledger"];
  // The ledger never counted an address of the user's own.
  if (ledger["expected"]["floating_ip"].as_int() >
      std::ssize(ledger["deleted"]["floating_ip"].items())) {
    parts.push_back({.kind = "floating_ip",
                     .handle = record.floating_ip,
                     .attempts = attempts("attachAttemptTime", false)});
  }
  for (const auto& [kind, ids] : ledger["deleted"].members()) {
    for (const auto& id : ids.items()) {
      auto& part = id.text() == parts.front().id ? parts.front() : parts.emplace_back();
      part.kind = kind;
      part.id = id.text();
      part.state = State::removed;
    }
  }
  record.empty_since = parse_timestamp(ledger["emptySince"].text());
  record.recovered = true;
}

}  // namespace davit::machine
