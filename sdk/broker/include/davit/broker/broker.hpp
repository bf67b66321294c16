#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include <davit/broker/catalog.hpp>
#include <davit/core/secret.hpp>
#include <davit/core/task.hpp>

/// Open Service Broker 2.17, from the platform's side.
namespace davit::broker {

/// The instance or binding that a call is about.
struct Subject {
  std::string instance_id;
  /// Empty for the instance itself.
  std::string binding_id;
  std::string service_id;
  /// For an update, and while polling one, the plan from before it.
  std::string plan_id;

  friend bool operator==(const Subject&, const Subject&) = default;
};

/// A provision or a bind.
struct Creation {
  Subject subject;
  json::Object parameters;
  json::Object context;
  /// A provision needs these two; a bind has no use for them.
  std::string organization;
  std::string space;
};

/// An update. What is empty stays as it is.
struct Change {
  Subject subject;
  std::string new_plan_id;
  std::optional<json::Object> parameters;
  json::Object context;
};

/// A value that is no string is given as JSON.
using Credentials = std::map<std::string, Secret, std::less<>>;

/// The work is complete. For a deletion, the resource is gone.
struct Done {
  std::string dashboard_url;
  Credentials credentials;
};

/// The work has only begun. Poll `Broker::last_operation`.
struct Accepted {
  /// May be empty.
  std::string operation;
  std::string dashboard_url;
  std::optional<Duration> retry_after;
};

/// What a failed call may have left at the broker.
enum class Aftermath {
  /// It had no effect.
  nothing,
  /// The resource may exist or have changed, and the specification asks for no clean-up.
  unknown,
  /// The specification asks for orphan mitigation: delete the resource until that succeeds.
  orphan,
};

struct Failure {
  /// In our words, and free of secrets.
  Error error;
  /// The broker's error code and description. They may quote the parameters.
  std::string words;
  Aftermath aftermath = Aftermath::nothing;
  /// False if the same request is bound to fail again.
  bool repeatable = true;
  bool instance_usable = true;
  /// No answer of the broker's own came, so it may still be working on the request.
  bool may_be_running = false;
  /// The reply had no body. Some brokers answer so, and so does a gateway that has no route.
  bool empty_body = false;
};

/// `Accepted` is a type of its own, so that no caller can take it for success. These three are
/// final: a new kind of answer comes as a member of one of them.
using Reply = std::variant<Done, Accepted, Failure>;

/// The answer to a poll.
struct Progress {
  enum class State {
    in_progress,
    succeeded,
    failed,
    /// The broker's own 410. It completes a deletion, and says nothing of other operations.
    gone,
    /// The broker's own 404.
    not_found,
    /// Any other reply.
    unknown,
  };

  State state = State::unknown;
  /// Set for the last three states, in our words.
  std::string summary;
  /// As in `Failure`.
  std::string words;
  std::optional<Duration> retry_after;
  bool repeatable = true;
  bool instance_usable = true;
  /// The broker refused the poll itself, as it does for an operation that it does not know.
  bool rejected = false;
};

/// One broker. No call waits for an operation or retries a failure. Apart from `catalog`, an error
/// means that no reply came, and `may_have_taken_effect` says whether the broker may have acted.
///
/// A call that is added later will have a default that fails with `Code::unsupported`, and a new
/// argument comes as a member of a struct.
class Broker {
 public:
  virtual ~Broker() = default;

  virtual Task<Catalog> catalog() = 0;

  /// Safe to repeat with the same values. `Code::conflict` says that it exists: with other values
  /// or, from an asynchronous broker, perhaps with these.
  virtual Task<Reply> provision(Creation creation) = 0;
  virtual Task<Reply> update(Change change) = 0;
  /// `Done` also if the broker itself says that there is no such instance.
  virtual Task<Reply> deprovision(Subject subject) = 0;

  /// These two behave as `provision` and `deprovision` do.
  virtual Task<Reply> bind(Creation creation) = 0;
  virtual Task<Reply> unbind(Subject subject) = 0;
  /// The credentials of a binding that is complete. Never `Accepted`. `Code::not_found` says that
  /// there is no such binding, or that it is still being made.
  virtual Task<Reply> fetch_binding(Subject subject) = 0;

  /// Polls once. `operation` is that of `Accepted`, and may be empty.
  virtual Task<Progress> last_operation(Subject subject, std::string operation) = 0;

  /// As `fetch_binding`, for a class whose instances are retrievable.
  virtual Task<Reply> fetch_instance(Subject /*subject*/) {
    co_return fail(Code::unsupported, "this broker cannot fetch an instance");
  }
};

}  // namespace davit::broker
