#pragma once

#include <string>
#include <string_view>

#include <boost/describe/enum.hpp>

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
Work work_of(Phase phase);

/// The phases of a piece of work before its call is answered, and after a 202.
struct WorkPhases {
  Phase sent;
  Phase awaited;
};

WorkPhases phases_of(Work work);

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

Action decide(const Observation& seen);
/// Whether the action may change something at the broker.
bool changes_broker(Action action);
bool calls_broker(Action action);

/// As it is stored.
std::string to_string(Phase phase);
std::string_view to_string(Action action);

}  // namespace davit::service
