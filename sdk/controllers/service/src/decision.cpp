#include "decision.hpp"

#include <array>
#include <utility>

#include <davit/core/declare.hpp>

namespace davit::service {
namespace {

constexpr auto action_names = std::to_array<std::string_view>(
    {"create", "update", "remove", "mitigate", "poll", "fetch_credentials", "verify",
     "check_before_mitigation", "remove_leftovers", "wait", "wait_for_bindings",
     "wait_for_parameters", "wait_for_access", "report_lost", "rest", "stand_by", "release"});
static_assert(action_names.size() == std::to_underlying(Action::release) + 1);

Action when_due(const Observation& seen, Action action) { return seen.due ? action : Action::wait; }

Action once_unbound(const Observation& seen, Action action) {
  return seen.has_bindings ? Action::wait_for_bindings : action;
}

/// `again` repeats the last request, and `anew` answers a spec that has changed since.
Action follow_spec(const Observation& seen, Action again, Action anew) {
  switch (seen.drift) {
    case SpecDrift::none:
    case SpecDrift::refused:
      return Action::rest;
    case SpecDrift::fresh:
      return anew;
    case SpecDrift::retry:
      return when_due(seen, again);
    case SpecDrift::unreadable:
      return Action::wait_for_parameters;
    case SpecDrift::credentials:
      return when_due(seen, Action::fetch_credentials);
  }
  std::unreachable();
}

Action keep_ready(const Observation& seen) {
  const auto next = follow_spec(seen, Action::update, Action::update);
  const bool urgent = seen.drift == SpecDrift::fresh || seen.drift == SpecDrift::credentials;
  if (seen.check_due && (seen.lost || !urgent)) return Action::verify;
  return seen.lost ? Action::report_lost : next;
}

Action pursue(const Observation& seen, bool wanted) {
  const auto removal = once_unbound(seen, when_due(seen, Action::remove));
  const auto mitigation = when_due(
      seen, wanted && seen.may_be_in_use ? Action::check_before_mitigation : Action::mitigate);
  switch (seen.phase) {
    case Phase::pending:
    case Phase::failed:
      if (wanted) return follow_spec(seen, Action::create, Action::create);
      return seen.may_have_leftovers ? once_unbound(seen, Action::remove_leftovers)
                                     : Action::release;
    case Phase::creating:
      // Only the same request may be repeated. Another needs a clean slate.
      return wanted ? follow_spec(seen, Action::create, mitigation) : removal;
    case Phase::ready:
      return wanted ? keep_ready(seen) : once_unbound(seen, Action::remove);
    case Phase::updating:
      return wanted ? follow_spec(seen, Action::update, when_due(seen, Action::update)) : removal;
    case Phase::mitigating:
      return mitigation;
    case Phase::deleting:
      return wanted ? Action::wait : removal;
    case Phase::awaiting_creation:
    case Phase::awaiting_update:
    case Phase::awaiting_mitigation:
    case Phase::awaiting_deletion:
      return when_due(seen, Action::poll);
    case Phase::gone:
      return wanted ? Action::wait : Action::release;
  }
  std::unreachable();
}

}  // namespace

Action decide(const Observation& seen) {
  if (seen.intent == Intent::leave_alone) return Action::stand_by;
  const auto action = pursue(seen, seen.intent == Intent::keep);
  if (seen.read_only && changes_broker(action)) return Action::wait_for_access;
  return seen.throttled && calls_broker(action) ? Action::wait : action;
}

bool changes_broker(Action action) {
  return action == Action::create || action == Action::update || action == Action::remove ||
         action == Action::mitigate || action == Action::check_before_mitigation ||
         action == Action::remove_leftovers;
}

bool calls_broker(Action action) {
  return changes_broker(action) || action == Action::poll || action == Action::fetch_credentials ||
         action == Action::verify;
}

Work work_of(Phase phase) {
  if (phase < Phase::ready) return Work::create;
  if (phase < Phase::mitigating) return Work::update;
  return phase < Phase::deleting ? Work::mitigate : Work::remove;
}

WorkPhases phases_of(Work work) {
  constexpr std::array<WorkPhases, 4> phases{{{Phase::creating, Phase::awaiting_creation},
                                              {Phase::updating, Phase::awaiting_update},
                                              {Phase::deleting, Phase::awaiting_deletion},
                                              {Phase::mitigating, Phase::awaiting_mitigation}}};
  return phases.at(std::to_underlying(work));
}

std::string to_string(Phase phase) { return std::string(json::to_value(phase).as_string()); }
std::string_view to_string(Action action) { return action_names.at(std::to_underlying(action)); }

}  // namespace davit::service
