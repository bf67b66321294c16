#include "provisioner.hpp"

#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/kube/secret.hpp>
#include <davit/runtime/detail/status_fields.hpp>

#include "publish.hpp"

namespace davit::machine {
namespace {

using runtime::detail::storable_now;

constexpr std::string_view creating_reason = "InstanceCreating";

bool blames_the_spec(const Error& error) {
  return error.code == Code::invalid_argument || error.code == Code::ambiguous ||
         error.code == Code::not_found || error.code == Code::unsupported;
}

Verdict verdict_on_create_error(const Error& error) {
  return verdict_on_error(error, blames_the_spec(error) ? "InvalidSpec" : reasons::create_failed);
}

/// A create that gives no instance may still have made these.
void expect_parts(Ledger& ledger, const InstanceSpec& spec) {
  // Without a port in the spec, a provider may make one of its own choice.
  ledger.expect(ResourceKind::port, std::max<std::size_t>(spec.interfaces.size(), 1));
  ledger.expect(ResourceKind::volume, spec.extra_volumes.size() + (spec.boot_volume ? 1 : 0));
}

bool lacks_floating_ip(const Order& order, const InstanceRecord& record, const Sighting& seen) {
  if (!order.wanted.floating_ip || !seen.instance) return false;
  const auto& addresses = seen.instance->fields().addresses;
  return std::ranges::count(addresses, record.floating_ip, &InstanceAddress::address) == 0;
}

}  // namespace

Provisioner::Provisioner(kube::Client client, Cloud cloud, std::shared_ptr<Lookout> lookout,
                         const Options& options)
    : client_(std::move(client)),
      cloud_(std::move(cloud)),
      lookout_(std::move(lookout)),
      options_(options),
      creates_(std::max<std::size_t>(options.max_concurrent_creates, 1)) {}

Task<Verdict> Provisioner::advance(Order order, InstanceRecord& record, Commit commit) {
  const bool held = !order.held_because.empty();
  const auto seen = co_await lookout_->observe(record);
  if (!seen) co_return verdict_on_error(seen.error(), reasons::cloud_error);
  if (const auto& instance = seen->instance) {
    publish(order, cloud_.address_preference(), *instance, record);
    if (record.may_have_duplicates && !held) {
      const auto removed = co_await remove_duplicates(*instance, record.mark);
      if (!removed) co_return verdict_on_error(removed.error(), reasons::cloud_error);
    }
  } else if (seen->presence == Presence::lost) {
    record.state.clear();
    record.addresses.clear();
  }

  switch (decide(seen->presence, lacks_floating_ip(order, record, *seen))) {
    case ProvisionAction::create:
      if (held) co_return co_await find_or_wait(record, held_verdict(order.held_because));
      co_return co_await create(order, record, commit);
    case ProvisionAction::attach_floating_ip:
      if (held) co_return verdict_on(*seen);
      co_return co_await attach(order, *seen, record, commit);
    case ProvisionAction::report:
      co_return verdict_on(*seen);
  }
  std::unreachable();
}

Task<Verdict> Provisioner::create(Order order, InstanceRecord& record, Commit commit) {
  if (order.wanted.floating_ip && !cloud_.has(Capability::floating_ips)) {
    co_return verdict_on_create_error(
        {.code = Code::unsupported,
         .message = fmt::format("provider '{}' has no floating IPs", cloud_.provider_name())});
  }
  const auto user_data = co_await read_user_data(order);
  if (!user_data) {
    // A short-lived Secret may be gone by the time that a lost reply or status is made up for.
    co_return co_await find_or_wait(record,
                                    {.kind = Verdict::Kind::hindered,
                                     .reason = "WaitingForBootstrapData",
                                     .message = user_data.error().message,
                                     .next = runtime::Requeue::after(options_.retry_period)});
  }
  searched_.erase(record.mark.owner);
  auto spec = order.wanted.spec;
  spec.name = order.key.name;
  spec.user_data = *user_data;

  if (!record.scope) {
    const auto scope = co_await cloud_.scope();
    if (!scope) co_return verdict_on_error(scope.error(), reasons::cloud_error);
    record.scope = *scope;
    // Apart from the attempt, which would have to settle if this write were cut short.
    DAVIT_CO_CHECK(co_await commit());
  }
  DAVIT_CO_TRY(auto turn, co_await take_turn());
  if (!turn) co_return await_turn();
  if (record.create_attempt) record.may_have_duplicates = true;
  const auto ledger_before = record.ledger;
  expect_parts(record.ledger, spec);
  DAVIT_CO_TRY(const auto attempt,
               co_await begin_attempt(std::move(turn), record, record.create_attempt, commit));
  const auto created = co_await cloud_.create(spec, attempt.ownership);
  last_outage_ = !created && is_transient(created.error().code) ? created.error().message : "";
  if (!created) {
    note_failure(attempt, created.error(), record.create_attempt);
    // References are resolved before anything is made, and a typo should be quick to delete.
    if (blames_the_spec(created.error())) record.ledger = ledger_before;
    co_return verdict_on_create_error(created.error());
  }
  if (const auto* pending = std::get_if<Pending>(&*created)) {
    if (attempt.only_searches()) {
      co_return poll(Verdict::Kind::settling, creating_reason, pending->reason);
    }
    record.create_attempt.reset();
    co_return poll(Verdict::Kind::in_progress, creating_reason, pending->reason);
  }
  const auto& instance = std::get<InstanceStatus>(*created);
  record.provider_id = instance.identifier().provider_id();
  publish(order, cloud_.address_preference(), instance, record);
  co_return poll(Verdict::Kind::in_progress, creating_reason,
                 fmt::format("Instance {} was created", instance.identifier().id));
}

Task<Verdict> Provisioner::find_or_wait(InstanceRecord& record, Verdict obstacle) {
  // With no create on record only a restore can hide one, so the search is rarely made.
  const auto now = client_.context().clock->now();
  if (now - searches_forgotten_ >= options_.sync_period) {
    searched_.clear();
    searches_forgotten_ = now;
  }
  if (!record.create_attempt && !record.may_have_duplicates &&
      searched_.contains(record.mark.owner)) {
    co_return obstacle;
  }
  const auto unreachable = co_await lookout_->search_by_mark(record);
  if (!unreachable) co_return verdict_on_error(unreachable.error(), reasons::cloud_error);
  if (const auto& seen = *unreachable) co_return verdict_on(*seen);
  const auto found = record.identifier(cloud_);
  if (!found) {
    searched_.insert(record.mark.owner);
    co_return obstacle;
  }
  record.may_have_duplicates = true;
  co_return poll(Verdict::Kind::in_progress, creating_reason,
                 fmt::format("Instance {} was created", found->id));
}

Task<Semaphore::Permit> Provisioner::take_turn() {
  constexpr Duration longest_silence = std::chrono::seconds(30);
  auto turn = co_await with_deadline(*client_.context().clock, longest_silence, creates_.acquire());
  if (!turn && turn.error().code == Code::deadline_exceeded) co_return nullptr;
  co_return turn;
}

Verdict Provisioner::await_turn() const {
  const std::string words = "Waiting for the creates of other instances to end";
  if (last_outage_.empty()) return poll(Verdict::Kind::in_progress, creating_reason, words);
  return poll(Verdict::Kind::unknown, reasons::cloud_error,
              fmt::format("{}; the last one failed: {}", words, last_outage_));
}

Task<Verdict> Provisioner::attach(Order order, Sighting seen, InstanceRecord& record,
                                  Commit commit) {
  if (!seen.instance || !order.wanted.floating_ip) co_return verdict_on(seen);
  const auto& instance = *seen.instance;
  const auto& wanted = *order.wanted.floating_ip;

  DAVIT_CO_TRY(auto turn, co_await take_turn());
  if (!turn) co_return await_turn();
  const auto ledger_before = record.ledger;
  if (wanted.address.empty()) record.ledger.expect(ResourceKind::floating_ip, 1);
  DAVIT_CO_TRY(const auto attempt,
               co_await begin_attempt(std::move(turn), record, record.attach_attempt, commit));
  const auto attached =
      co_await cloud_.attach_floating_ip(instance.identifier(), wanted, attempt.ownership);
  const auto* address = attached ? std::get_if<IpAddress>(&*attached) : nullptr;
  record.floating_ip = address != nullptr ? address->to_string() : std::string();
  publish(order, cloud_.address_preference(), instance, record);
  if (!attached) {
    note_failure(attempt, attached.error(), record.attach_attempt);
    if (blames_the_spec(attached.error()) || attached.error().code == Code::quota_exceeded) {
      record.ledger = ledger_before;
    }
    co_return verdict_on_error(attached.error(), reasons::attach_failed);
  }
  if (address != nullptr || !attempt.only_searches()) record.attach_attempt.reset();
  if (address != nullptr) co_return verdict_on(seen);
  co_return poll(attempt.only_searches() ? Verdict::Kind::settling : Verdict::Kind::in_progress,
                 "WaitingForFloatingIP", std::get<Pending>(*attached).reason);
}

Task<Provisioner::Attempt> Provisioner::begin_attempt(Semaphore::Permit permit,
                                                      const InstanceRecord& record,
                                                      std::optional<WallTime>& stored_time,
                                                      Commit commit) {
  // The turn comes first, so that the stored time is close to that of the request.
  Attempt attempt{.permit = std::move(permit), .ownership = record.ownership()};
  const auto now = storable_now(*client_.context().clock);
  if (cloud_.time_to_settle(attempt.ownership) > Duration::zero()) {
    // With the true time it might settle during the call, which would then create unannounced.
    attempt.ownership.unsettled_attempt = now;
    co_return attempt;
  }
  attempt.ownership.unsettled_attempt.reset();
  stored_time = now;
  DAVIT_CO_CHECK(co_await commit());
  co_return attempt;
}

void Provisioner::note_failure(const Attempt& attempt, const Error& error,
                               std::optional<WallTime>& stored_time) const {
  if (attempt.only_searches()) return;
  stored_time.reset();
  // The request may have left late in the call.
  if (may_have_taken_effect(error.code)) stored_time = storable_now(*client_.context().clock);
}

Task<Secret> Provisioner::read_user_data(Order order) {
  if (order.wanted.data_secret_name.empty()) co_return Secret();
  const kube::ObjectKey key{.name = order.wanted.data_secret_name, .ns = order.key.ns};
  DAVIT_CO_TRY(const auto secret, co_await kube::Api<kube::SecretObject>(client_).get(key));
  const auto value = secret.data.find("value");
  if (value == secret.data.end() || value->second.empty()) {
    co_return fail(Code::not_found, "Secret {} has no user data under the key 'value'",
                   key.to_string());
  }
  co_return value->second;
}

Task<void> Provisioner::remove_duplicates(InstanceStatus kept, OwnerMark mark) {
  const InstanceFilter by_mark{.owner = std::move(mark)};
  DAVIT_CO_TRY(const auto marked, co_await cloud_.list(by_mark));
  for (const auto& instance : marked) {
    const auto& id = instance.identifier();
    if (id.id == kept.identifier().id || instance.scope() != kept.scope() ||
        instance.state() == InstanceState::deleting) {
      continue;
    }
    client_.context().log->warning("destroying a duplicate instance",
                                   {{"instance", id.id}, {"kept", kept.identifier().id}});
    DAVIT_CO_CHECK(co_await cloud_.destroy(id));
  }
  co_return ok();
}

Verdict Provisioner::verdict_on(const Sighting& seen) const {
  const auto settled = [&](Verdict::Kind kind, std::string_view reason) {
    return Verdict{.kind = kind, .reason = reason, .message = seen.description};
  };
  switch (seen.presence) {
    case Presence::unborn:
    case Presence::unlisted:
    case Presence::booting:
      return poll(Verdict::Kind::in_progress, creating_reason, seen.description);
    case Presence::running:
      return settled(Verdict::Kind::ready, "InstanceRunning");
    case Presence::idle:
      return settled(Verdict::Kind::hindered, "InstanceNotRunning");
    case Presence::failed:
      return settled(Verdict::Kind::failed, "InstanceStateError");
    case Presence::missing:
      return {.kind = Verdict::Kind::hindered,
              .reason = "InstanceNotFound",
              .message = seen.description,
              .next = runtime::Requeue::after(options_.retry_period)};
    case Presence::lost:
      return settled(Verdict::Kind::failed, "InstanceNotFound");
    case Presence::elsewhere:
      return settled(Verdict::Kind::unknown, reasons::other_scope);
    case Presence::unmarked:
      return settled(Verdict::Kind::hindered, reasons::not_owned);
  }
  std::unreachable();
}

Verdict Provisioner::poll(Verdict::Kind kind, std::string_view reason, std::string message) const {
  return {.kind = kind,
          .reason = reason,
          .message = std::move(message),
          .next = runtime::Requeue::after(options_.poll_period)};
}

}  // namespace davit::machine
