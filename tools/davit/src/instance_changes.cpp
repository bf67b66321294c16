#include "instance_changes.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "output.hpp"
#include "spec_fingerprint.hpp"

namespace davit::command {
namespace {

Task<std::vector<OwnedResource>> list_marked(const Cloud& cloud, const OwnerMark& mark) {
  return cloud.list_owned({.cluster = mark.cluster, .owner = mark.owner});
}

/// The mark follows from the name, and stays with an instance that is given another.
Task<std::optional<InstanceStatus>> find_made_as(Cloud cloud, std::string name) {
  const InstanceFilter by_mark{.owner = mark_for_name(name)};
  DAVIT_CO_TRY(const auto marked, co_await cloud.list(by_mark));
  if (marked.empty()) co_return std::nullopt;
  const auto named = std::ranges::find(marked, name, &InstanceStatus::name);
  if (named != marked.end()) co_return *named;
  co_return fail(Code::failed_precondition,
                 "instance {} was created as '{}' and is now named '{}', so nothing was changed",
                 marked.front().identifier().id, name, marked.front().name());
}

Result<void> require_no_difference(const InstanceStatus& instance,
                                   const std::vector<std::string>& flags) {
  if (flags.empty()) return ok();
  return fail(Code::already_exists,
              "instance {} is named '{}' already, and its spec differs in {}; nothing was changed. "
              "Delete it first, or choose another name",
              instance.identifier().id, instance.name(), text::join(flags, ", "));
}

Task<void> require_same_spec(Cloud cloud, InstanceSpec spec, std::string pool,
                             InstanceStatus instance) {
  auto flags = differing_flags(spec, instance);
  // Until an address is allocated, a mistyped pool can be corrected.
  if (names_another_pool(instance, pool)) {
    DAVIT_CO_TRY(const auto parts, co_await list_marked(cloud, mark_for_name(spec.name)));
    if (std::ranges::count(parts, ResourceKind::floating_ip, &OwnedResource::kind) > 0) {
      flags.emplace_back("--floating-ip");
    }
  }
  co_return require_no_difference(instance, flags);
}

/// What an earlier run made for `instance`, as far as the instance tells.
owned::Record record_of(const Cloud& cloud, const InstanceStatus& instance, const OwnerMark& mark) {
  owned::Record record{.mark = mark,
                       .scope = instance.scope(),
                       .parts = {InstanceDriver::entry_of(instance.identifier())},
                       .recovered = true};
  if (!cloud.has(Capability::owned_resources)) return record;
  for (auto& kind : kinds_made_for(instance)) record.parts.push_back({.kind = std::move(kind)});
  return record;
}

}  // namespace

OwnerMark mark_for_name(std::string_view name) {
  return {.cluster = std::string(command_line_cluster), .owner = text::stable_hash(name)};
}

InstanceChanges::InstanceChanges(Cloud cloud, std::shared_ptr<Clock> clock, std::ostream& progress,
                                 bool wait)
    : cloud_(std::move(cloud)),
      engine_(cloud_),
      clock_(std::move(clock)),
      progress_(&progress),
      wait_(wait),
      began_(clock_->now()) {}

Task<InstanceStatus> InstanceChanges::resolve(std::string reference) {
  const bool is_provider_id = reference.contains("://");
  // A providerID may lack a scheme, but such a text may be a name as well.
  const auto read = cloud_.read_provider_id(reference);
  if (is_provider_id) DAVIT_CO_CHECK(read);
  const auto id = read.value_or(InstanceIdentifier{.id = reference});
  const auto by_id = co_await cloud_.find_directly(id);
  std::string remark;
  if (by_id) {
    if (const auto* found = std::get_if<InstanceStatus>(&*by_id)) co_return *found;
    if (const auto* foreign = std::get_if<NotMine>(&*by_id)) {
      // A name that cannot be an id may draw this answer too.
      if (is_provider_id) co_return fail(Code::not_mine, "{}", foreign->reason);
      remark = fmt::format(" ({})", foreign->reason);
    }
  } else if (is_provider_id || (by_id.error().code != Code::invalid_argument &&
                                by_id.error().code != Code::bad_reply)) {
    // Those two are what a name that cannot be an id may draw.
    co_return fail(by_id.error());
  }
  if (!is_provider_id) {
    DAVIT_CO_TRY(const auto by_name, co_await cloud_.find_by_name(reference));
    if (by_name) co_return *by_name;
  }
  co_return fail(Code::not_found, "no instance has the name or id '{}'{}", reference, remark);
}

Task<InstanceStatus> InstanceChanges::create(InstanceSpec spec,
                                             std::optional<FloatingIpSpec> floating_ip) {
  DAVIT_CO_CHECK(spec.validate());
  const auto pool = floating_ip ? floating_ip->pool : "";
  owned::Record record{.mark = mark_for_name(spec.name), .recovered = true};
  DAVIT_CO_TRY(const auto earlier, co_await find_earlier(spec, pool));
  if (earlier) {
    record.parts = {InstanceDriver::entry_of(earlier->identifier())};
  } else {
    // The address comes last, so a mistyped pool would otherwise leave an instance behind.
    if (floating_ip) DAVIT_CO_CHECK(co_await cloud_.check_spec(spec, floating_ip));
    DAVIT_CO_TRY(const auto leftovers, co_await list_marked(cloud_, record.mark));
    // The run that made them may have asked for the instance too, just before it ended.
    const auto now = clock_->wall_now();
    const owned::Entry unsettled{.kind = std::string(to_string(ResourceKind::instance)),
                                 .name = spec.name,
                                 .attempts = owned::Attempts{now, now, true}};
    if (!leftovers.empty()) record.parts = {unsettled};
  }

  using Until = InstanceRequest::Until;
  InstanceRequest request{.spec = spec, .floating_ip = floating_ip};
  request.until = wait_ && floating_ip ? Until::addressed : Until::running;
  const bool stopped = earlier && earlier->state() == InstanceState::stopped;
  if (!floating_ip && (!wait_ || stopped)) request.until = Until::created;
  if (cloud_.supports(SpecField::metadata)) {
    const auto parts = InstanceDriver(cloud_, request).expected();
    request.spec = with_fingerprint(spec, floating_ip, parts);
  }
  const auto driver = std::make_shared<InstanceDriver>(cloud_, std::move(request));
  DAVIT_CO_CHECK(
      co_await engine_.ensure_and_wait(driver, record, owned::save_nowhere, reporting()));
  const auto instance = driver->status(record);
  if (!instance) co_return fail(Code::internal, "instance '{}' was not seen", spec.name);
  // The first searches may have missed the instance of an earlier run.
  if (instance->fields().metadata.contains(fingerprint_key)) {
    DAVIT_CO_CHECK(require_no_difference(*instance, differing_flags(spec, *instance)));
  }
  co_return *instance;
}

Task<std::optional<InstanceStatus>> InstanceChanges::find_earlier(InstanceSpec spec,
                                                                  std::string pool) {
  DAVIT_CO_TRY(auto found, co_await cloud_.find_by_name(spec.name));
  if (!found || found->name() != spec.name) {
    DAVIT_CO_TRY(found, co_await find_made_as(cloud_, spec.name));
  }
  if (!found) co_return found;
  if (found->fields().owner != mark_for_name(spec.name)) {
    co_return fail(Code::already_exists, "instance {} is named '{}' already",
                   found->identifier().id, spec.name);
  }
  DAVIT_CO_CHECK(co_await require_same_spec(cloud_, spec, pool, *found));
  *progress_ << "An earlier run made this instance, so it is kept as it is."
             << (found->fields().metadata.contains(fingerprint_key)
                     ? "\n"
                     : " Only its flavor and zone could be compared.\n");
  co_return found;
}

Task<InstanceStatus> InstanceChanges::await_state(InstanceStatus instance, InstanceState wanted) {
  DAVIT_CO_TRY(instance, co_await refresh(instance));
  while (wait_ && instance.state() != wanted) {
    const auto news =
        fmt::format("instance {} is {}", instance.identifier().id, instance.fields().native_state);
    if (instance.state() == InstanceState::failed || instance.state() == InstanceState::deleting) {
      const auto& fault = instance.fields().fault;
      co_return fail(Code::failed_precondition, "{}{}{}", news, fault.empty() ? "" : ": ", fault);
    }
    DAVIT_CO_CHECK(co_await pause(news));
    DAVIT_CO_TRY(instance, co_await refresh(instance));
  }
  co_return instance;
}

Task<InstanceStatus> InstanceChanges::refresh(const InstanceStatus& instance) {
  const auto lookup = co_await cloud_.find_directly(instance.identifier());
  if (!lookup && !is_transient(lookup.error().code)) co_return fail(lookup.error());
  if (lookup && std::holds_alternative<InstanceStatus>(*lookup)) {
    co_return std::get<InstanceStatus>(*lookup);
  }
  if (!lookup) co_return instance;
  co_return fail(Code::not_found, "instance {} is no longer there", instance.identifier().id);
}

Task<void> InstanceChanges::remove(std::string reference, bool force) {
  const auto instance = co_await resolve(reference);
  if (!instance) {
    if (instance.error().code != Code::not_found) co_return fail(instance.error());
    DAVIT_CO_CHECK(co_await find_made_as(cloud_, reference));
    // With no save, the engine only looks, and records the parts that it finds to be ours.
    owned::Record record{.mark = mark_for_name(reference), .recovered = true};
    DAVIT_CO_CHECK(co_await engine_.ensure_removed(driver_for(reference), record, nullptr));
    if (std::ranges::none_of(record.parts, &owned::Entry::is_kept)) {
      co_return fail(instance.error());
    }
    co_return co_await engine_.remove_and_wait(driver_for(reference), record, owned::save_nowhere,
                                               reporting());
  }
  const auto& id = instance->identifier();
  if (!reference.contains("://") && reference != id.id && reference != instance->name()) {
    co_return fail(Code::not_found, "no instance is named exactly '{}'; did you mean '{}'?",
                   reference, instance->name());
  }
  const auto& mark = instance->fields().owner;
  if (!mark) co_return co_await remove_alone(id);
  if (mark->cluster != command_line_cluster && !force) {
    co_return fail(Code::failed_precondition,
                   "instance {} belongs to a Machine or a bastion of cluster {}; delete that "
                   "instead, or give --force",
                   id.id, mark->cluster);
  }
  // A copy bears its original's mark, and the original's parts must not go with it.
  const InstanceFilter by_mark{.owner = *mark};
  DAVIT_CO_TRY(const auto marked, co_await cloud_.list(by_mark));
  const auto age = [](const InstanceStatus& one) {
    return std::pair(one.fields().created, one.identifier().id);
  };
  if (std::ranges::any_of(marked, [&](const auto& one) { return age(one) < age(*instance); })) {
    co_return co_await remove_alone(id);
  }
  auto record = record_of(cloud_, *instance, *mark);
  co_return co_await engine_.remove_and_wait(driver_for(instance->name()), record,
                                             owned::save_nowhere, reporting());
}

std::shared_ptr<InstanceDriver> InstanceChanges::driver_for(std::string name) const {
  return std::make_shared<InstanceDriver>(cloud_,
                                          InstanceRequest{.spec = {.name = std::move(name)}});
}

owned::WaitOptions InstanceChanges::reporting() {
  const auto report = [this](const owned::Progress& progress) {
    if (!progress.done()) {
      tell(progress.message);
      return;
    }
    for (const auto& part : progress.spared) {
      *progress_ << printable(fmt::format(
                        "Spared {} {}, named '{}': it bears the mark, but may be a copy of yours.",
                        part.kind, part.id, part.name))
                 << '\n';
    }
  };
  return {.report = report, .timeout = Duration::max()};  // The command has one of its own.
}

Task<void> InstanceChanges::remove_alone(InstanceIdentifier id) {
  DAVIT_CO_CHECK(co_await cloud_.destroy(id));
  if (!wait_) co_return ok();
  for (;;) {
    DAVIT_CO_TRY(const auto lookup, co_await cloud_.find_directly(id));
    if (std::holds_alternative<Absent>(lookup)) co_return ok();
    DAVIT_CO_CHECK(co_await pause(fmt::format("instance {} is being deleted", id.id)));
  }
}

Task<InstanceStatus> InstanceChanges::set_power(std::string reference, bool on) {
  DAVIT_CO_TRY(const auto instance, co_await resolve(std::move(reference)));
  auto request = on ? cloud_.start(instance.identifier()) : cloud_.stop(instance.identifier());
  DAVIT_CO_CHECK(co_await std::move(request));
  co_return co_await await_state(instance, on ? InstanceState::running : InstanceState::stopped);
}

Task<InstanceStatus> InstanceChanges::reboot(std::string reference, RebootKind kind) {
  DAVIT_CO_TRY(const auto instance, co_await resolve(std::move(reference)));
  DAVIT_CO_CHECK(co_await reboot_instance(cloud_, instance.identifier(), kind));
  co_return co_await await_state(instance, InstanceState::running);
}

void InstanceChanges::tell(const std::string& news) {
  if (std::exchange(last_news_, news) == news) return;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(clock_->now() - began_);
  *progress_ << fmt::format("[{:>4}] {}\n", format_duration(seconds), printable(news));
}

Task<void> InstanceChanges::pause(const std::string& news) {
  tell(news);
  const auto waited = clock_->now() - began_;
  // Quick at first, then easier on the cloud.
  return clock_->sleep_for(
      std::clamp<Duration>(waited / 10, std::chrono::milliseconds(500), std::chrono::seconds(5)));
}

}  // namespace davit::command
