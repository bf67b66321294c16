#include "instances.hpp"

#include <algorithm>

#include <davit/kube/secret.hpp>

namespace davit::machine {
namespace {

using State = owned::Progress::State;

constexpr const char* not_owned_reason = "InstanceNotOwned";
constexpr const char* create_failed_reason = "InstanceCreateFailed";
constexpr const char* attach_failed_reason = "FloatingIPFailed";

StatusUpdate describe_progress(const owned::Progress& progress, bool attaching) {
  const auto update = [&](std::string reason, Severity severity) {
    return StatusUpdate{progress.done(), std::move(reason), progress.message, severity,
                        Requeue{progress.retry_after}};
  };
  switch (progress.state) {
    case State::done:
      return update("InstanceRunning", Severity::normal);
    case State::in_progress:
    case State::settling:
    case State::dry_run:
      return update(attaching ? "WaitingForFloatingIP" : "InstanceCreating", Severity::normal);
    case State::inactive:
      return update("InstanceNotRunning", Severity::warning);
    case State::failed:
      return update("InstanceStateError", Severity::warning);
    case State::missing:
    case State::lost:
      return update("InstanceNotFound", Severity::warning);
    case State::not_owned:
      return update(not_owned_reason, Severity::warning);
  }
  std::unreachable();
}

/// The primary one first.
std::vector<kube::NodeAddress> addresses_of(const InstanceStatus& instance,
                                            const std::string& floating_ip,
                                            const InstanceTemplate& wanted,
                                            AddressPreference preference) {
  if (!wanted.primary_network.empty()) {
    preference.primary_network = wanted.primary_network;
    preference.cidr_order.clear();
  } else if (preference.primary_network.empty() && !wanted.spec.interfaces.empty()) {
    preference.primary_network = wanted.spec.interfaces.front().network;
  }
  preference.provided.clear();  // Only these could make the next line fail.
  const auto network = InstanceNetworkStatus::of(instance, preference).value();
  std::vector<kube::NodeAddress> all;
  for (const auto& address : network.addresses()) {
    all.push_back({.type = std::string(to_string(address.type)), .address = address.address});
  }
  // A cloud may show a floating IP some seconds after it is attached.
  if (!floating_ip.empty() &&
      std::ranges::count(all, floating_ip, &kube::NodeAddress::address) == 0) {
    all.push_back({.type = "ExternalIP", .address = floating_ip});
  }
  if (!all.empty() && !instance.name().empty() &&
      std::ranges::count(all, "InternalDNS", &kube::NodeAddress::type) == 0) {
    all.push_back({.type = "InternalDNS", .address = instance.name()});
  }
  return all;
}

}  // namespace

Instances::Instances(kube::Client client, const Cloud& cloud, const Options& options)
    : client_(std::move(client)),
      cloud_(cloud),
      options_(options),
      engine_(cloud, {.poll_period = options.poll_period,
                      .missing_period = options.retry_period,
                      .max_concurrent_creates = options.max_concurrent_creates,
                      .dry_run = client_.options().dry_run,
                      .save_results = false}) {}

Task<StatusUpdate> Instances::ensure(Writer& writer, InstanceRecord& record,
                                     InstanceTemplate wanted, bool unique_name) {
  if (record.instance() == nullptr) {
    DAVIT_CO_TRY(const auto no_data, co_await read_user_data(wanted, writer.metadata().ns));
    if (no_data) {
      // A short-lived Secret may be gone by the time that a lost reply or status is made up for.
      DAVIT_CO_TRY(const auto seen, co_await observe(writer, record, wanted));
      if (record.instance() == nullptr) co_return seen.value_or(*no_data);
    }
  }
  const auto driver =
      prepare(writer, record,
              {.spec = wanted.spec, .floating_ip = wanted.floating_ip, .unique_name = unique_name});
  const auto progress =
      co_await engine_.ensure(driver, record, writer.saver<owned::Record>(record));
  auto update = conclude(writer, record, wanted, *driver, progress);
  // The error of unknown outcome says more than the wait that follows it, so it stays on show.
  const auto shown = writer.reason_of("Ready");
  if (progress && progress->state == State::settling &&
      (shown == create_failed_reason || shown == attach_failed_reason)) {
    update.reason.clear();
  }
  co_return update;
}

Task<std::optional<StatusUpdate>> Instances::observe(Writer& writer, InstanceRecord& record,
                                                     InstanceTemplate wanted) {
  const auto driver = prepare(writer, record, {.spec = wanted.spec});
  const auto progress = co_await engine_.observe(driver, record);
  auto update = conclude(writer, record, wanted, *driver, progress);
  if (record.instance() == nullptr && (progress || !driver->step().empty())) co_return std::nullopt;
  co_return update;
}

Task<Blocker> Instances::check_removal(Writer& writer, InstanceRecord& record,
                                       InstanceTemplate wanted) {
  DAVIT_CO_TRY(auto seen, co_await observe(writer, record, std::move(wanted)));
  if (!seen || (seen->status.has_value() && seen->reason != not_owned_reason))
    co_return std::nullopt;
  if (seen->next) seen->next = Requeue::after(options_.retry_period);
  co_return seen;
}

Task<Blocker> Instances::remove(Writer& writer, InstanceRecord& record, InstanceTemplate wanted,
                                std::string reason) {
  const auto driver = prepare(writer, record, {.spec = wanted.spec});
  const auto progress =
      co_await engine_.ensure_removed(driver, record, writer.saver<owned::Record>(record));
  auto update = conclude(writer, record, wanted, *driver, progress);
  if (!progress) co_return describe(progress.error(), "InstanceDeleteFailed");
  if (progress->done()) co_return std::nullopt;
  if (progress->state != State::not_owned) update.reason = std::move(reason);
  co_return update;
}

Task<Blocker> Instances::check_spec(InstanceTemplate wanted, std::string ns) {
  DAVIT_CO_TRY(auto no_data, co_await read_user_data(wanted, std::move(ns)));
  if (no_data) co_return no_data;
  const auto checked = co_await cloud_.check_spec(wanted.spec, wanted.floating_ip);
  co_return checked ? Blocker() : describe_refusal(checked.error(), "CloudError");
}

Task<std::optional<InstanceRecord>> Instances::find_unrecorded(
    OwnerFilter filter, std::function<bool(const OwnedResource&)> accept) {
  DAVIT_CO_TRY(const auto resources, co_await cloud_.list_owned(std::move(filter)));
  for (const auto& resource : resources) {
    if (accept && !accept(resource)) continue;
    co_return InstanceRecord{{.mark = resource.owner, .scope = resource.scope, .recovered = true}};
  }
  co_return std::nullopt;
}

StatusUpdate Instances::describe(const Error& error, std::string reason) const {
  if (error.code == Code::not_mine) {
    return {std::nullopt, "OtherScope", error.message, Severity::warning,
            Requeue::after(options_.retry_period)};
  }
  const auto status = reason == "CloudError" ? std::nullopt : std::optional(false);
  if (error.code == Code::quota_exceeded) reason = "QuotaExceeded";
  return {status, std::move(reason), error.message, Severity::warning, fail(error)};
}

StatusUpdate Instances::describe_refusal(const Error& error, std::string reason) const {
  const bool invalid = error.code == Code::invalid_argument || error.code == Code::ambiguous ||
                       error.code == Code::not_found || error.code == Code::unsupported;
  if (error.code == Code::already_exists) reason = "InstanceAlreadyExists";
  return describe(error, invalid ? "InvalidSpec" : std::move(reason));
}

std::shared_ptr<InstanceDriver> Instances::prepare(Writer& writer, InstanceRecord& record,
                                                   InstanceRequest request) const {
  request.until = InstanceRequest::Until::running;
  auto driver = std::make_shared<InstanceDriver>(cloud_, std::move(request));
  recover_parts(record, cloud_, *driver, writer.metadata().creation_timestamp.value_or(WallTime()));
  return driver;
}

StatusUpdate Instances::conclude(Writer& writer, InstanceRecord& record,
                                 const InstanceTemplate& wanted, const InstanceDriver& driver,
                                 const Result<owned::Progress>& progress) {
  const bool attaching = driver.step() == "attach_floating_ip";
  for (const auto& part : record.parts) {
    const bool current = part.is_kept() || record.provider_id.empty();
    if (part.kind == "instance" && current) record.provider_id = part.handle;
  }
  if (attaching || !driver.floating_ip().empty()) record.floating_ip = driver.floating_ip();
  if (const auto instance = driver.status(record)) {
    record.state = instance->fields().native_state;
    record.addresses =
        addresses_of(*instance, record.floating_ip, wanted, cloud_.address_preference());
  } else if (record.is_lost()) {
    record.state.clear();
    record.addresses.clear();
  }
  if (!progress && driver.step() == "create") {
    return describe_refusal(progress.error(), create_failed_reason);
  }
  if (!progress) return describe(progress.error(), attaching ? attach_failed_reason : "CloudError");
  for (const auto& part : progress->spared) {
    if (!reported_.insert(part.id).second) continue;
    writer.announce({.reason = "ResourceSpared",
                     .message = fmt::format("{} {} ('{}') bears the owner mark, but Davit did not "
                                            "make it, so it is left alone",
                                            part.kind, part.id, part.name),
                     .severity = Severity::warning});
  }
  return describe_progress(*progress, attaching);
}

Task<Blocker> Instances::read_user_data(InstanceTemplate& wanted, std::string ns) {
  if (wanted.data_secret_name.empty()) co_return std::nullopt;
  const kube::ObjectKey key{.name = wanted.data_secret_name, .ns = std::move(ns)};
  auto secret = co_await kube::Api<kube::SecretObject>(client_).get(key);
  if (secret) wanted.spec.user_data = secret->data["value"];
  if (!wanted.spec.user_data.empty()) co_return std::nullopt;
  const auto no_value =
      fmt::format("Secret {} has no user data under the key 'value'", key.to_string());
  co_return StatusUpdate{false, "WaitingForBootstrapData",
                         secret ? no_value : secret.error().message, Severity::warning,
                         Requeue::after(options_.retry_period)};
}

}  // namespace davit::machine
