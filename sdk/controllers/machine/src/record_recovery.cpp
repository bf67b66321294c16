#include "owned_instance.hpp"

namespace davit::machine {

std::shared_ptr<InstanceDriver> OwnedInstance::make_driver(const InstanceRequest& request) {
  auto driver = std::make_shared<InstanceDriver>(with.cloud, request);
  const auto& provider_id = record.provider_id;
  auto& parts = record.parts;
  const bool has_past = record.recovered || !provider_id.empty() || !record.legacy.empty();
  if (!parts.empty() || !has_past) return driver;
  const auto document = json::Document::parse(json::write(record.legacy)).value();
  const auto old = document.root();
  const auto created = writer.metadata().creation_timestamp.value_or(WallTime());
  const auto attempts = [&](std::string_view key, bool doubted) -> std::optional<owned::Attempts> {
    const auto last = parse_timestamp(old[key].text());
    if (!last && !doubted) return std::nullopt;
    return owned::Attempts{created, last.value_or(created), last.has_value(), doubted};
  };

  // Anything may have come of a create that was under way when a backup was taken.
  auto creates = attempts("createAttemptTime", old["mayHaveDuplicates"].exists() ||
                                                   (record.recovered && provider_id.empty()));
  if (creates && !provider_id.empty()) creates->unsettled = false;
  for (const auto& [kind, name] : driver->expected()) {
    if (creates || parts.empty()) parts.emplace_back(kind, name).attempts = creates;
  }
  if (auto& instance = parts.front(); !provider_id.empty()) {
    const auto id = with.cloud.read_provider_id(provider_id);
    instance.id = id ? id->id : provider_id;
    instance.handle = provider_id;
    // Release 0.1 kept the attempt until a lookup had shown the instance.
    instance.state = old["createAttemptTime"].exists() ? PartState::created : PartState::present;
    if (old["instanceLost"].exists()) instance.state = PartState::lost;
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
      part.state = PartState::removed;
    }
  }
  record.empty_since = parse_timestamp(ledger["emptySince"].text());
  record.recovered = true;
  return driver;
}

}  // namespace davit::machine
