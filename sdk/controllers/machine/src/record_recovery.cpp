#include "owned_instance.hpp"

namespace davit::machine {

std::shared_ptr<InstanceDriver> OwnedInstance::make_driver(const InstanceRequest& request) {
  auto driver = std::make_shared<InstanceDriver>(with.cloud, request);
  const auto& provider_id = record.provider_id;
  auto& parts = record.parts;
  const auto& old = record.legacy;
  const bool has_past = record.recovered || !provider_id.empty() || old != InstanceRecord::Legacy();
  if (!parts.empty() || !has_past) return driver;
  const auto created = writer.metadata().creation_timestamp.value_or(WallTime());
  const auto attempts = [&](std::optional<WallTime> last, bool doubted) {
    const owned::Attempts made{created, last.value_or(created), last.has_value(), doubted};
    return last || doubted ? std::optional(made) : std::nullopt;
  };

  // Anything may have come of a create that was under way when a backup was taken.
  auto creates = attempts(old.create_attempt_time,
                          old.may_have_duplicates || (record.recovered && provider_id.empty()));
  if (creates && !provider_id.empty()) creates->unsettled = false;
  for (const auto& [kind, name] : driver->expected()) {
    if (creates || parts.empty()) parts.emplace_back(kind, name).attempts = creates;
  }
  if (auto& instance = parts.front(); !provider_id.empty()) {
    const auto id = with.cloud.read_provider_id(provider_id);
    instance.id = id ? id->id : provider_id;
    instance.handle = provider_id;
    // Release 0.1 kept the attempt until a lookup had shown the instance.
    instance.state = old.create_attempt_time ? PartState::created : PartState::present;
    if (old.instance_lost) instance.state = PartState::lost;
    instance.absent_since = old.absent_since;
  }

  const auto document = json::Document::parse(json::write(old.ledger)).value();
  const auto ledger = document.root();
  // The ledger never counted an address of the user's own.
  if (ledger["expected"]["floating_ip"].as_int() >
      std::ssize(ledger["deleted"]["floating_ip"].items())) {
    parts.push_back({.kind = "floating_ip",
                     .handle = record.floating_ip,
                     .attempts = attempts(old.attach_attempt_time, false)});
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
