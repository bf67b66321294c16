#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

#include <davit/core/declare.hpp>

// The one state machine of instances and bindings.
namespace davit::service {

/// Each call has two phases. The first is stored before the call is sent, so it means that the
/// broker may have acted. The `awaiting` one follows a 202. `work_of` relies on their order.
enum class Phase {
  /// As far as its answers tell, the broker holds nothing.
  pending,
  /// The same, and it has refused this spec for good.
  failed,
  creating,
  awaiting_creation,
  ready,
  updating,
  awaiting_update,
  /// Deleting what a failed creation may have left.
  mitigating,
  awaiting_mitigation,
  deleting,
  awaiting_deletion,
  /// The broker has confirmed the deletion.
  gone,
};
BOOST_DESCRIBE_ENUM(Phase, pending, failed, creating, awaiting_creation, ready, updating,
                    awaiting_update, mitigating, awaiting_mitigation, deleting, awaiting_deletion,
                    gone)

enum class Work { create, update, remove, mitigate };

constexpr bool deletes(Work work) { return work == Work::remove || work == Work::mitigate; }

/// The work that a phase belongs to, or that comes after it.
inline Work work_of(Phase phase) {
  if (phase < Phase::ready) return Work::create;
  if (phase < Phase::mitigating) return Work::update;
  return phase < Phase::deleting ? Work::mitigate : Work::remove;
}

/// The phases of a piece of work before its call is answered, and after a 202.
struct WorkPhases {
  Phase sent;
  Phase awaited;
};

inline WorkPhases phases_of(Work work) {
  constexpr std::array<WorkPhases, 4> phases{{{Phase::creating, Phase::awaiting_creation},
                                              {Phase::updating, Phase::awaiting_update},
                                              {Phase::deleting, Phase::awaiting_deletion},
                                              {Phase::mitigating, Phase::awaiting_mitigation}}};
  return phases.at(std::to_underlying(work));
}

enum class Intent {
  keep,
  remove,
  /// It has the abandon annotation, and is not being deleted.
  leave_alone,
};

/// How the spec stands to what the broker has.
enum class SpecDrift {
  none,
  /// The spec asks for something that has not been tried.
  fresh,
  /// It asks for what was last tried, without success so far.
  retry,
  /// It asks for what the broker has refused for good.
  refused,
  /// Its parameters cannot be read.
  unreadable,
  /// The binding is complete, and its Secret is missing.
  credentials,
};

struct Observation {
  Phase phase = Phase::pending;
  Intent intent = Intent::keep;
  SpecDrift drift = SpecDrift::none;
  /// Whether the back-off, or the wait between polls, is over. A new spec may cut a back-off short.
  bool due = true;
  /// Whether a wait that the broker asked for goes on. Nothing cuts that short.
  bool throttled = false;
  bool has_bindings = false;
  /// Whether the broker must not be asked to change anything, as in a second cluster.
  bool read_only = false;
  /// Whether a creation may have succeeded, although the phase does not say so.
  bool may_be_in_use = false;
  /// Whether the broker may hold something, although the phase says that it does not.
  bool may_have_leftovers = false;
  /// Whether it is time to ask if the broker still holds it.
  bool check_due = false;
  /// Whether the broker has said that it does not.
  bool lost = false;
};

enum class Action {
  create,
  update,
  remove,
  mitigate,
  poll,
  fetch_credentials,
  /// Asks whether the broker still holds it.
  verify,
  /// Mitigates only if the broker shows that nobody can be using the resource.
  check_before_mitigation,
  /// Sends a deletion in case the phase is wrong, and takes a refusal as the end.
  remove_leftovers,
  /// Until it is due.
  wait,
  wait_for_bindings,
  wait_for_parameters,
  wait_for_access,
  /// It is never made again unasked.
  report_lost,
  /// Nothing is to be done until the spec changes.
  rest,
  stand_by,
  /// Drops the finalizer, since the broker holds nothing.
  release,
};

BOOST_DESCRIBE_ENUM(Action, create, update, remove, mitigate, poll, fetch_credentials, verify,
                    check_before_mitigation, remove_leftovers, wait, wait_for_bindings,
                    wait_for_parameters, wait_for_access, report_lost, rest, stand_by, release)

inline Action when_due(const Observation& seen, Action action) {
  return seen.due ? action : Action::wait;
}

inline Action once_unbound(const Observation& seen, Action action) {
  return seen.has_bindings ? Action::wait_for_bindings : action;
}

/// `again` repeats the last request, and `anew` answers a spec that has changed since.
inline Action follow_spec(const Observation& seen, Action again, Action anew) {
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

inline Action keep_ready(const Observation& seen) {
  const auto next = follow_spec(seen, Action::update, Action::update);
  const bool urgent = seen.drift == SpecDrift::fresh || seen.drift == SpecDrift::credentials;
  if (seen.check_due && (seen.lost || !urgent)) return Action::verify;
  return seen.lost ? Action::report_lost : next;
}

inline Action pursue(const Observation& seen, bool wanted) {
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

/// Whether the action may change something at the broker.
inline bool changes_broker(Action action) {
  return action == Action::create || action == Action::update || action == Action::remove ||
         action == Action::mitigate || action == Action::check_before_mitigation ||
         action == Action::remove_leftovers;
}

inline bool calls_broker(Action action) {
  return changes_broker(action) || action == Action::poll || action == Action::fetch_credentials ||
         action == Action::verify;
}

inline Action decide(const Observation& seen) {
  if (seen.intent == Intent::leave_alone) return Action::stand_by;
  const auto action = pursue(seen, seen.intent == Intent::keep);
  if (seen.read_only && changes_broker(action)) return Action::wait_for_access;
  return seen.throttled && calls_broker(action) ? Action::wait : action;
}

/// As it is stored.
inline std::string to_string(Phase phase) { return std::string(json::to_value(phase).as_string()); }
inline std::string_view to_string(Action action) {
  return boost::describe::enum_to_string(action, "");
}

}  // namespace davit::service
