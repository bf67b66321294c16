#include "owned_instance.hpp"

#include <algorithm>

#include <davit/kube/secret.hpp>

namespace davit::machine {
namespace {

using State = owned::Progress::State;

constexpr const char* not_owned = "InstanceNotOwned";
constexpr const char* create_failed = "InstanceCreateFailed";
constexpr const char* attach_failed = "FloatingIPFailed";

std::pair<std::string, Severity> reason_for(State state, bool attaching) {
  switch (state) {
    case State::done:
      return {"InstanceRunning", Severity::normal};
    case State::in_progress:
    case State::settling:
    case State::dry_run:
      return {attaching ? "WaitingForFloatingIP" : "InstanceCreating", Severity::normal};
    case State::inactive:
      return {"InstanceNotRunning", Severity::warning};
    case State::failed:
      return {"InstanceStateError", Severity::warning};
    case State::missing:
    case State::lost:
      return {"InstanceNotFound", Severity::warning};
    case State::not_owned:
      return {not_owned, Severity::warning};
  }
  std::unreachable();
}

/// Notes the state and the addresses, with the primary one first.
void publish(const InstanceStatus& instance, const InstanceTemplate& wanted,
             AddressPreference preference, InstanceRecord& record) {
  if (!wanted.primary_network.empty()) {
    preference.primary_network = wanted.primary_network;
    preference.cidr_order.clear();
  } else if (preference.primary_network.empty() && !wanted.spec.interfaces.empty()) {
    preference.primary_network = wanted.spec.interfaces.front().network;
  }
  preference.provided.clear();  // Only these could make the next line fail.
  const auto network = InstanceNetworkStatus::of(instance, preference).value();
  using Address = InstanceRecord::Address;
  std::vector<Address> all;
  for (const auto& one : network.addresses())
    all.emplace_back(std::string(to_string(one.type)), one.address);
  // A cloud may show a floating IP some seconds after it is attached.
  const bool shown = std::ranges::count(all, record.floating_ip, &Address::address) > 0;
  if (!shown && !record.floating_ip.empty()) all.emplace_back("ExternalIP", record.floating_ip);
  const bool named = std::ranges::count(all, "InternalDNS", &Address::type) > 0;
  if (!named && !all.empty() && !instance.name().empty())
    all.emplace_back("InternalDNS", instance.name());
  record.addresses = std::move(all);
  record.state = instance.fields().native_state;
}

}  // namespace

StatusUpdate Dependencies::describe(const Error& error, std::string reason) const {
  if (error.code == Code::not_mine) {
    return {{}, "OtherScope", error.message, Severity::warning, Requeue{options.retry_period}};
  }
  const auto status = reason == "CloudError" ? std::nullopt : std::optional(false);
  if (error.code == Code::quota_exceeded) reason = "QuotaExceeded";
  return {status, std::move(reason), error.message, Severity::warning, fail(error)};
}

StatusUpdate Dependencies::describe_refusal(const Error& error, std::string reason) const {
  const bool invalid = error.code == Code::invalid_argument || error.code == Code::ambiguous ||
                       error.code == Code::not_found || error.code == Code::unsupported;
  if (error.code == Code::already_exists && reason == create_failed)
    reason = "InstanceAlreadyExists";
  return describe(error, invalid ? "InvalidSpec" : std::move(reason));
}

void Dependencies::report_spared(runtime::StatusWriterBase& writer,
                                 const owned::Progress& progress) {
  for (const auto& part : progress.spared) {
    if (!reported.insert(part.id).second) continue;
    const auto message = fmt::format(
        "{} {} ('{}') has the owner mark, but is not known to be ours, so it is left alone",
        part.kind, part.id, part.name);
    writer.announce({false, "ResourceSpared", message, Severity::warning});
  }
}

Task<StatusUpdate> OwnedInstance::ensure() {
  DAVIT_CO_TRY(const auto blocker, co_await prepare_create());
  if (blocker) {
    // A short-lived Secret may be gone by the time that a lost reply or status is made up for.
    DAVIT_CO_TRY(const auto seen, co_await observe());
    if (record.instance() == nullptr) co_return seen.value_or(*blocker);
  }
  const auto driver = make_driver(wanted);
  const auto progress =
      co_await with.engine.ensure(driver, record, writer.saver<owned::Record>(record));
  auto update = conclude(*driver, progress);
  // The error of unknown outcome says more than the wait that follows it, so it stays on show.
  const bool failed =
      writer.reason_of("Ready") == create_failed || writer.reason_of("Ready") == attach_failed;
  if (failed && progress && progress->state == State::settling) update.reason.clear();
  co_return update;
}

Task<std::optional<StatusUpdate>> OwnedInstance::observe() {
  if (!record.has_mark()) co_return std::nullopt;
  const auto driver = make_driver({.spec = wanted.spec, .until = InstanceRequest::Until::running});
  const auto progress = co_await with.engine.observe(driver, record);
  auto update = conclude(*driver, progress);
  if (record.instance() == nullptr && (progress || !driver->step().empty())) co_return std::nullopt;
  co_return update;
}

Task<Blocker> OwnedInstance::check_removal() {
  DAVIT_CO_TRY(auto seen, co_await observe());
  if (!seen || (seen->status.has_value() && seen->reason != not_owned)) co_return std::nullopt;
  if (seen->next) seen->next = Requeue::after(with.options.retry_period);
  co_return seen;
}

Task<Blocker> OwnedInstance::remove(std::string reason) {
  if (!record.has_mark()) co_return std::nullopt;
  const auto driver = make_driver({.spec = wanted.spec});
  const auto progress =
      co_await with.engine.ensure_removed(driver, record, writer.saver<owned::Record>(record));
  auto update = conclude(*driver, progress);
  if (!progress) co_return with.describe(progress.error(), "InstanceDeleteFailed");
  if (progress->state != State::not_owned) update.reason = std::move(reason);
  co_return progress->done() ? Blocker() : update;
}

Task<Blocker> OwnedInstance::prepare_create() {
  if (wanted.awaits_group && record.instance() == nullptr) {
    co_return StatusUpdate{false, "WaitingForSecurityGroups", "Its security group is not ready"};
  }
  if (wanted.data_secret_name.empty() || record.instance() != nullptr) co_return std::nullopt;
  const kube::ObjectKey key{.name = wanted.data_secret_name, .ns = writer.metadata().ns};
  auto secret = co_await kube::Api<kube::SecretObject>(with.client).get(key);
  if (secret) wanted.spec.user_data = secret->data["value"];
  if (!wanted.spec.user_data.empty()) co_return std::nullopt;
  const auto empty =
      fmt::format("Secret {} has no user data under the key 'value'", key.to_string());
  co_return StatusUpdate{false, "WaitingForBootstrapData", secret ? empty : secret.error().message,
                         Severity::warning, Requeue::after(with.options.retry_period)};
}

StatusUpdate OwnedInstance::conclude(const InstanceDriver& driver,
                                     const Result<owned::Progress>& progress) {
  const bool attaching = driver.step() == "attach_floating_ip";
  for (const auto& part : record.parts) {
    const bool current = part.is_kept() || record.provider_id.empty();
    if (part.kind == "instance" && current) record.provider_id = part.handle;
  }
  if (attaching || !driver.floating_ip().empty()) record.floating_ip = driver.floating_ip();
  if (const auto instance = driver.status(record)) {
    publish(*instance, wanted, with.cloud.address_preference(), record);
  } else if (record.is_lost()) {
    record.state.clear();
    record.addresses.clear();
  }
  if (!progress) {
    if (driver.step() == "create") return with.describe_refusal(progress.error(), create_failed);
    return with.describe(progress.error(), attaching ? attach_failed : "CloudError");
  }
  with.report_spared(writer, *progress);
  const auto [reason, severity] = reason_for(progress->state, attaching);
  return {progress->done(), reason, progress->message, severity, Requeue{progress->retry_after}};
}

}  // namespace davit::machine
