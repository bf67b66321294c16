#include "trial.hpp"

namespace davit::testing::conformance {

std::string shown(const Lookup& lookup) {
  return std::visit([](const auto& answer) { return shown(answer); }, lookup);
}

Trial::Trial(EventLoop& event_loop, const ConformanceSubject& tested,
             std::shared_ptr<Provider> made)
    : loop(event_loop),
      subject(tested),
      provider(std::move(made)),
      prefix("conformance-" + loop.context().random->uuid().substr(0, 8)),
      long_list(tested.long_list.value_or(tested.real_time ? 0 : 101)) {}

void Trial::pause(Duration span) { std::ignore = loop.run(loop.clock().sleep_for(span)); }

Result<void> Trial::eventually(const std::function<Result<void>()>& check) {
  const auto end = loop.clock().after(subject.patience);
  for (;;) {
    const bool last = loop.clock().now() >= end;
    const auto result = check();
    if (result) return ok();
    if (last) {
      return broken("after {}, {}", format_duration(subject.patience), result.error().message);
    }
    pause(poll_interval);
  }
}

Result<void> Trial::require_refusal(const Result<void>& outcome, const std::string& text) {
  if (outcome) return broken("it accepted a spec that it should refuse over '{}'", text);
  const auto& error = outcome.error();
  if (may_have_taken_effect(error.code) || is_transient(error.code)) {
    return broken("the refusal over '{}' has a code that invites a retry: {}", text, shown(error));
  }
  if (error.message.contains(text)) return ok();
  return broken("the refusal does not name '{}': {}", text, error.message);
}

OwnerMark Trial::new_mark() {
  marks.push_back({.cluster = prefix, .owner = fmt::format("{}-{}", prefix, marks.size())});
  return marks.back();
}

InstanceSpec Trial::spec_named(std::string_view ending) const {
  auto spec = subject.spec;
  spec.name = fmt::format("{}-{}", prefix, ending);
  return spec;
}

Result<InstanceStatus> Trial::create(const InstanceSpec& spec, const OwnerMark& mark) {
  const auto end = loop.clock().after(subject.patience);
  for (;;) {
    DAVIT_TRY(const auto creation, call(&Provider::create, spec, mark));
    if (const auto* instance = std::get_if<InstanceStatus>(&creation)) {
      created.push_back(*instance);
      return *instance;
    }
    if (loop.clock().now() >= end) {
      return broken("create is still pending: {}", std::get<Pending>(creation).reason);
    }
    pause(poll_interval);
  }
}

Result<InstanceStatus> Trial::find_present(const InstanceIdentifier& id) {
  DAVIT_TRY(const auto lookup, call(&Provider::find, id));
  const auto* instance = std::get_if<InstanceStatus>(&lookup);
  if (instance != nullptr && instance->identifier().id == id.id) return *instance;
  return broken("find({}) answered {} for an instance that exists", id.provider_id(),
                shown(lookup));
}

Result<InstanceStatus> Trial::await_state(const InstanceIdentifier& id, InstanceState state) {
  Result<InstanceStatus> latest = broken("it was never looked up");
  DAVIT_CHECK(eventually([&]() -> Result<void> {
    latest = find_present(id);
    if (!latest) return fail(latest.error());
    if (latest->state() == state || latest->state() == InstanceState::failed) return ok();
    return broken("instance {} is {}, not {}", id.id, to_string(latest->state()), to_string(state));
  }));
  if (latest->state() != state) {
    return broken("instance {} failed: {}", id.id, latest->fields().fault);
  }
  return latest;
}

Result<std::set<std::string>> Trial::listed(const InstanceFilter& filter) {
  DAVIT_TRY(const auto instances, call(&Provider::list, filter));
  std::set<std::string> ids;
  for (const auto& instance : instances) {
    if (filter.passes(instance)) ids.insert(instance.identifier().id);
  }
  return ids;
}

}  // namespace davit::testing::conformance
