#include "instance_changes.hpp"

#include <algorithm>

#include <davit/core/detail/stable_hash.hpp>
#include <davit/core/detail/text.hpp>

#include "output.hpp"
#include "spec_fingerprint.hpp"

namespace davit::command {
namespace {

OwnerMark mark_for_name(std::string_view name) {
  return {.cluster = std::string(command_line_cluster), .owner = davit::detail::stable_hash(name)};
}

bool is_outcome_unknown(const Error& error) {
  return is_transient(error.code) && may_have_taken_effect(error.code);
}

/// The mark follows from the name, and stays with an instance that is given another.
Task<void> require_not_renamed(Cloud cloud, std::string name) {
  const InstanceFilter by_mark{.owner = mark_for_name(name)};
  DAVIT_CO_TRY(const auto marked, co_await cloud.list(by_mark));
  for (const auto& instance : marked) {
    if (instance.name() == name) continue;
    co_return fail(Code::failed_precondition,
                   "instance {} was created as '{}' and is now named '{}', so nothing was changed",
                   instance.identifier().id, name, instance.name());
  }
  co_return ok();
}

Result<void> require_no_difference(const InstanceStatus& instance,
                                   const std::vector<std::string>& flags) {
  if (flags.empty()) return ok();
  return fail(Code::already_exists,
              "instance {} is named '{}' already, and its spec differs in {}; nothing was changed. "
              "Delete it first, or choose another name",
              instance.identifier().id, instance.name(), davit::detail::join(flags, ", "));
}

Task<void> require_same_spec(Cloud cloud, InstanceSpec spec, std::string pool,
                             InstanceStatus instance) {
  auto flags = differing_flags(spec, instance);
  // Until an address is allocated, a mistyped pool can be corrected.
  if (names_another_pool(instance, pool)) {
    const auto mark = mark_for_name(spec.name);
    DAVIT_CO_TRY(const auto parts,
                 co_await cloud.list_owned({.cluster = mark.cluster, .owner = mark.owner}));
    if (std::ranges::count(parts, ResourceKind::floating_ip, &OwnedResource::kind) > 0) {
      flags.emplace_back("--floating-ip");
    }
  }
  co_return require_no_difference(instance, flags);
}

}  // namespace

InstanceChanges::InstanceChanges(Cloud cloud, std::shared_ptr<Clock> clock, std::ostream& progress,
                                 bool wait)
    : cloud_(std::move(cloud)),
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
  if (floating_ip && !cloud_.has(Capability::floating_ips)) {
    co_return fail(Code::unsupported, "provider '{}' has no floating IPs", cloud_.provider_name());
  }
  DAVIT_CO_TRY(auto scope, co_await cloud_.scope());
  const Ownership ownership{.mark = mark_for_name(spec.name), .scope = std::move(scope)};
  const auto pool = floating_ip ? floating_ip->pool : "";
  DAVIT_CO_TRY(const auto namesake, co_await cloud_.find_by_name(spec.name));
  if (namesake && namesake->name() == spec.name) {
    if (namesake->fields().owner != ownership.mark) {
      co_return fail(Code::already_exists, "instance {} is named '{}' already",
                     namesake->identifier().id, spec.name);
    }
    DAVIT_CO_CHECK(co_await require_same_spec(cloud_, spec, pool, *namesake));
    *progress_ << (namesake->fields().metadata.contains(fingerprint_key)
                       ? "An earlier run made this instance, so it is kept as it is.\n"
                       : "An earlier run made this instance, so it is kept as it is. Only its "
                         "flavor and zone could be compared.\n");
  } else {
    DAVIT_CO_CHECK(co_await require_not_renamed(cloud_, spec.name));
  }
  const bool keeps_metadata = cloud_.supports(SpecField::metadata);
  DAVIT_CO_TRY(auto instance,
               co_await launch(keeps_metadata ? with_fingerprint(spec, pool) : spec, ownership));
  // The search by name may have missed an instance that the search by mark has found.
  if (instance.fields().metadata.contains(fingerprint_key)) {
    DAVIT_CO_CHECK(require_no_difference(instance, differing_flags(spec, instance)));
  }
  if (!wait_ && !floating_ip) co_return instance;
  if (instance.state() != InstanceState::stopped) {
    DAVIT_CO_TRY(instance, co_await await_state(instance, InstanceState::running));
  }
  if (!floating_ip) co_return instance;
  DAVIT_CO_TRY(const auto address, co_await attach(instance, *floating_ip, ownership));
  co_return co_await await_address(instance, address);
}

Task<InstanceStatus> InstanceChanges::launch(const InstanceSpec& spec, Ownership ownership) {
  for (;;) {
    const auto creation = co_await cloud_.create(spec, ownership);
    if (creation && std::holds_alternative<InstanceStatus>(*creation)) {
      co_return std::get<InstanceStatus>(*creation);
    }
    if (!creation && !is_outcome_unknown(creation.error())) co_return fail(creation.error());
    if (!creation) ownership.unsettled_attempt = clock_->wall_now();
    auto news = creation ? std::get<Pending>(*creation).reason : creation.error().message;
    DAVIT_CO_CHECK(co_await pause(std::move(news)));
  }
}

Task<IpAddress> InstanceChanges::attach(const InstanceStatus& instance, const FloatingIpSpec& spec,
                                        Ownership ownership) {
  for (;;) {
    const auto step = co_await cloud_.attach_floating_ip(instance.identifier(), spec, ownership);
    if (step && std::holds_alternative<IpAddress>(*step)) co_return std::get<IpAddress>(*step);
    if (!step && !is_outcome_unknown(step.error())) co_return fail(step.error());
    if (!step) ownership.unsettled_attempt = clock_->wall_now();
    auto news = step ? std::get<Pending>(*step).reason : step.error().message;
    DAVIT_CO_CHECK(co_await pause(std::move(news)));
  }
}

Task<InstanceStatus> InstanceChanges::await_state(InstanceStatus instance, InstanceState wanted) {
  while (instance.state() != wanted) {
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

Task<InstanceStatus> InstanceChanges::await_address(InstanceStatus instance, IpAddress address) {
  const auto text = address.to_string();
  for (;;) {
    DAVIT_CO_TRY(instance, co_await refresh(instance));
    const auto& addresses = instance.fields().addresses;
    if (!wait_ || std::ranges::count(addresses, text, &InstanceAddress::address) > 0) {
      co_return instance;
    }
    DAVIT_CO_CHECK(co_await pause(text + " is being attached"));
  }
}

Task<InstanceStatus> InstanceChanges::refresh(const InstanceStatus& instance) {
  const auto lookup = co_await cloud_.find_directly(instance.identifier());
  if (!lookup && !is_transient(lookup.error().code)) co_return fail(lookup.error());
  if (lookup && std::holds_alternative<InstanceStatus>(*lookup)) {
    co_return std::get<InstanceStatus>(*lookup);
  }
  const auto* absent = lookup ? std::get_if<Absent>(&*lookup) : nullptr;
  if (absent != nullptr && !absent->reason.empty()) {
    co_return fail(Code::failed_precondition, "instance {} has ended: {}", instance.identifier().id,
                   absent->reason);
  }
  // A new instance may take a while to show.
  if (!lookup || instance.state() == InstanceState::pending) co_return instance;
  co_return fail(Code::not_found, "instance {} is no longer there", instance.identifier().id);
}

Task<void> InstanceChanges::remove(std::string reference, bool force) {
  const auto instance = co_await resolve(reference);
  if (!instance) {
    if (instance.error().code != Code::not_found) co_return fail(instance.error());
    const Ownership ownership{.mark = mark_for_name(reference)};
    const OwnerFilter filter{.cluster = ownership.mark.cluster, .owner = ownership.mark.owner};
    DAVIT_CO_TRY(const auto leftovers, co_await cloud_.list_owned(filter));
    if (leftovers.empty()) co_return fail(instance.error());
    DAVIT_CO_CHECK(co_await require_not_renamed(cloud_, reference));
    co_return co_await remove_marked(ownership, std::nullopt);
  }
  const auto& id = instance->identifier();
  if (!reference.contains("://") && reference != id.id && reference != instance->name()) {
    co_return fail(Code::not_found, "no instance is named exactly '{}'; did you mean '{}'?",
                   reference, instance->name());
  }
  const auto& mark = instance->fields().owner;
  if (!mark) co_return co_await remove_unmarked(id);
  if (mark->cluster != command_line_cluster && !force) {
    co_return fail(Code::failed_precondition,
                   "instance {} belongs to a Machine or a bastion of cluster {}; delete that "
                   "instead, or give --force",
                   id.id, mark->cluster);
  }
  const Ownership ownership{.mark = *mark, .scope = id.scope};
  co_return co_await remove_marked(ownership, id);
}

Task<void> InstanceChanges::remove_marked(Ownership ownership,
                                          std::optional<InstanceIdentifier> id) {
  for (;;) {
    DAVIT_CO_TRY(const auto removal, co_await cloud_.remove_all_owned(ownership, id));
    if (std::holds_alternative<Removed>(removal)) co_return ok();
    DAVIT_CO_CHECK(co_await pause(std::get<Pending>(removal).reason));
  }
}

Task<void> InstanceChanges::remove_unmarked(InstanceIdentifier id) {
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
  DAVIT_CO_TRY(const auto asked, co_await refresh(instance));
  if (!wait_) co_return asked;
  const auto wanted = on ? InstanceState::running : InstanceState::stopped;
  co_return co_await await_state(asked, wanted);
}

Task<void> InstanceChanges::pause(std::string news) {
  const auto waited = clock_->now() - began_;
  if (news != last_news_) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(waited);
    *progress_ << fmt::format("[{:>4}] {}\n", format_duration(seconds), printable(news));
    last_news_ = std::move(news);
  }
  // Quick at first, then easier on the cloud.
  return clock_->sleep_for(
      std::clamp<Duration>(waited / 10, std::chrono::milliseconds(500), std::chrono::seconds(5)));
}

}  // namespace davit::command
