#include <algorithm>

#include <davit/cloud/instance_driver.hpp>

#include "owned/pass.hpp"

// The calls of `Cloud` that take an `Ownership`. They run the engine on a record in memory.
namespace davit {
namespace {

using owned::Entry;
using owned::Progress;

/// Only the floating IP, of an instance that need not bear the mark.
class AddressDriver final : public InstanceDriver {
 public:
  AddressDriver(Cloud cloud, InstanceIdentifier id, FloatingIpSpec spec)
      : InstanceDriver(std::move(cloud), {}), id_(std::move(id)), spec_(std::move(spec)) {}

  [[nodiscard]] std::vector<owned::Slot> expected() const override { return {}; }

  Task<owned::Observation> observe(owned::Record record, owned::Depth depth) override {
    owned::Observation seen;
    if (depth != owned::Depth::lookup) DAVIT_CO_CHECK(co_await search_parts(record, seen));
    std::erase_if(seen.parts, [](const owned::Part& part) { return part.kind != "floating_ip"; });
    co_return seen;
  }

  Result<std::variant<Progress, owned::Step>> next(const owned::Record& record) override {
    if (floating_ip().empty()) return attach_step(id_, record.mark, spec_);
    return Progress{.state = Progress::State::done};
  }

 private:
  InstanceIdentifier id_;
  FloatingIpSpec spec_;
};

/// What this process knows of an `Ownership`, as a record for the engine.
struct Remembered {
  Remembered(const ProviderCaller& caller, owned::Memories& memories, const Ownership& ownership)
      : times(owned::times_of(caller)),
        memory(memories.of(ownership.mark, times.now)),
        record(memory->record) {
    if (!record.scope || (ownership.scope && ownership.scope != record.scope)) {
      record = {.mark = ownership.mark, .scope = ownership.scope};
    }
    for (auto& entry : record.parts) {
      if (memories.destroyed.contains(entry.id)) entry.state = Entry::State::removed;
    }
    if (!ownership.unsettled_attempt) return;
    attempt = json::storable(*ownership.unsettled_attempt);
    time_to_settle = memory->timers.time_to_settle(attempt, times);
  }

  /// The caller's stored attempt may be of another process, whose request was for `slot`.
  void note_attempt(const owned::Slot& slot) {
    if (time_to_settle <= memory->timers.time_to_settle(record, times)) return;
    const auto known = std::ranges::find(record.parts, slot.kind, &Entry::kind);
    auto& entry =
        slot.name.empty() && known != record.parts.end() ? *known : owned::entry_for(record, slot);
    entry.attempts = {.first = std::min(attempt, entry.attempts ? entry.attempts->first : attempt),
                      .last = attempt,
                      .unsettled = true,
                      .doubted = entry.attempts.has_value()};
  }

  owned::Times times;
  std::shared_ptr<owned::Memory> memory;
  owned::Record record;
  WallTime attempt;
  Duration time_to_settle{};
};

/// The caller has stored its attempt just before the call, so a late request would outlast it.
Task<Progress> ensure_promptly(Cloud cloud, std::shared_ptr<owned::Driver> driver,
                               owned::Record& record) {
  const auto& clock = *cloud.caller()->context().clock;
  const auto deadline = clock.after(cloud.caller()->settle_time() / 2);
  bool late = false;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): awaited below
  const owned::Save check_time = [&](owned::Record /*record*/) -> Task<void> {
    late = clock.now() > deadline;
    co_return late ? fail(Code::unreachable, "too late") : ok();
  };
  auto progress =
      co_await owned::Engine(cloud, {.save_results = false}).ensure(driver, record, check_time);
  if (late) co_return Progress{.message = "the call had to wait long, so it is made again"};
  co_return progress;
}

/// Why the work is not done. Its caller takes an error that `may_have_taken_effect` for an attempt.
Result<Pending> pending_for(Result<Progress> progress, const owned::Record& record) {
  if (!progress) {
    auto& code = progress.error().code;
    if (code != Code::cancelled && may_have_taken_effect(code) &&
        std::ranges::none_of(record.parts, &Entry::is_unsettled)) {
      code = Code::unreachable;
    }
    return fail(progress.error());
  }
  if (progress->state == Progress::State::not_owned ||
      progress->state == Progress::State::dry_run) {
    return fail(Code::failed_precondition, "{}", progress->message);
  }
  if (progress->time_left <= Duration::zero()) return Pending{progress->message};
  const auto left = std::chrono::ceil<std::chrono::seconds>(progress->time_left);
  return Pending{fmt::format("{} ({} left)", progress->message, format_duration(left))};
}

}  // namespace

Duration Cloud::time_to_settle(const Ownership& ownership) const {
  return Remembered(*caller(), memories(), ownership).time_to_settle;
}

Task<Creation> Cloud::create(InstanceSpec spec, Ownership ownership) const {
  return [](Cloud self, InstanceSpec spec, Ownership ownership) -> Task<Creation> {
    DAVIT_CO_CHECK(detail::check_supported(*self.caller(), spec, std::nullopt));
    Remembered known(*self.caller(), self.memories(), ownership);
    auto& record = known.record;
    known.note_attempt({"instance", spec.name});
    const auto driver = std::make_shared<InstanceDriver>(
        self, InstanceRequest{.spec = std::move(spec),
                              .until = InstanceRequest::Until::created,
                              .replace_if_lost = true});
    const auto progress = co_await ensure_promptly(self, driver, record);
    const auto instance = driver->status(record);
    if (!instance || !progress) co_return pending_for(progress, record);
    self.memories().destroyed.erase(instance->identifier().id);  // Some clouds use an id again.
    co_return *instance;
  }(*this, std::move(spec), std::move(ownership));
}

Task<Attachment> Cloud::attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                           Ownership ownership) const {
  return [](Cloud self, InstanceIdentifier id, FloatingIpSpec spec,
            Ownership ownership) -> Task<Attachment> {
    Remembered known(*self.caller(), self.memories(), ownership);
    auto& record = known.record;
    if (const auto reach = co_await detail::require_same_scope(self.caller(), id); !reach) {
      co_return pending_for(fail(reach.error()), record);
    }
    if (spec.address.empty()) known.note_attempt({"floating_ip"});
    const auto driver = std::make_shared<AddressDriver>(self, std::move(id), std::move(spec));
    const auto progress = co_await ensure_promptly(self, driver, record);
    if (const auto address = IpAddress::parse(driver->floating_ip())) co_return *address;
    co_return pending_for(progress, record);
  }(*this, std::move(id), std::move(spec), std::move(ownership));
}

Task<Removal> Cloud::remove_all_owned(Ownership ownership,
                                      std::optional<InstanceIdentifier> instance) const {
  return [](Cloud self, Ownership ownership,
            std::optional<InstanceIdentifier> instance) -> Task<Removal> {
    if (instance && instance->scope && ownership.scope != instance->scope) {
      DAVIT_CO_CHECK(co_await detail::require_scope(self.caller(), ownership.scope));
      ownership.scope = instance->scope;
    }
    Remembered known(*self.caller(), self.memories(), ownership);
    auto& record = known.record;
    const auto& memory = known.memory;
    if (!memory->searched || !record.scope || record.scope != memory->record.scope) {
      record.recovered = true;
    }
    const bool is_new = instance && owned::entry_with_id(record, instance->id) == nullptr;
    if (is_new) {
      std::erase_if(record.parts, [](const Entry& entry) {
        return entry.kind == "instance" && entry.id.empty() && !entry.attempts;
      });
      record.parts.push_back(InstanceDriver::entry_of(*instance));
    }
    // Callers store the time of the first `Removed` as an attempt, and that made nothing.
    const bool has_ended = memory->goal == owned::Goal::removed && !record.parts.empty() &&
                           std::ranges::all_of(record.parts, [](auto& one) {
                             return one.state == Entry::State::removed;
                           });
    if (!has_ended) known.note_attempt({"instance"});
    const auto left = known.time_to_settle;
    const auto driver = std::make_shared<InstanceDriver>(self, InstanceRequest());
    const auto progress =
        co_await owned::Engine(self).ensure_removed(driver, record, owned::save_nowhere);
    if (is_new && (!progress || progress->state == Progress::State::not_owned)) {
      // A wrong id must not hold up the calls that follow.
      std::erase_if(memory->record.parts, [&](const Entry& entry) {
        return entry.id == instance->id && entry.is_kept();
      });
    }
    if (progress && !record.scope) {
      co_return fail(Code::invalid_argument,
                     "nothing with the mark {}/{} is seen, but it may be in another region or "
                     "project; set Ownership::scope",
                     ownership.mark.cluster, ownership.mark.owner);
    }
    if (!progress && progress.error().code == Code::failed_precondition &&
        progress.error().retry_after) {
      co_return Pending{progress.error().message};  // It is only slow.
    }
    DAVIT_CO_CHECK(progress);
    if (!progress->done()) co_return pending_for(progress, record);
    if (left <= Duration::zero()) co_return Removed();
    co_return pending_for(Progress{.message = "checking that nothing is left", .time_left = left},
                          record);
  }(*this, std::move(ownership), std::move(instance));
}

}  // namespace davit
