#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <davit/cloud/answers.hpp>
#include <davit/cloud/owned/record.hpp>
#include <davit/core/task.hpp>

// What a kind of resource supplies to the engine.
namespace davit::owned {

/// Something that the cloud has shown.
struct Part {
  /// What its driver can tell beyond the mark and the name, which a user's copy has too.
  enum class Evidence {
    none,
    ours,
    /// Only the time of an attempt can still make it ours.
    not_ours,
    /// Only a recorded id can.
    copy,
  };

  std::string kind;
  std::string name;
  std::string id;
  std::string handle;
  std::optional<WallTime> created;
  /// The id of what it is attached to.
  std::string attached_to;
  /// The cloud deletes it with what it is attached to.
  bool goes_with_parent = false;
  bool deleting = false;
  /// False for a recorded part that has lost the mark.
  bool marked = true;
  /// False if only a lookup by id has shown it.
  bool listed = true;
  Evidence evidence = Evidence::none;

  friend bool operator==(const Part&, const Part&) = default;
};

struct Observation {
  std::vector<Part> parts;
  /// The recorded ids for which the cloud answered not-found to a request for that one part, each
  /// with the cloud's reason for its end, if it has one. A list never proves absence.
  std::map<std::string, std::string> not_found;
};

enum class Depth {
  /// The recorded parts that matter from day to day.
  lookup,
  /// Those, and what bears the mark.
  search,
  /// The same before a removal: every kind, and each lookup with a request of its own.
  removal,
};

struct Kind {
  std::string name;
  /// A record keeps only one, whatever its name.
  bool single = false;
  /// It is made for another part, as a port is. It outlasts every request that may make that part,
  /// and a duplicate stays until it is clear which of the two is in use.
  bool dependent = false;
};

/// A part that should exist. An empty name stands for any.
struct Slot {
  std::string kind;
  std::string name;
};

struct Progress {
  enum class State {
    done,
    in_progress,
    /// It waits to learn the outcome of an earlier request, or to believe an empty search.
    settling,
    /// It exists, and is stopped or the like.
    inactive,
    /// It exists, and the cloud says that it is broken.
    failed,
    /// The cloud answers not-found, but has not done so for the settle time.
    missing,
    lost,
    /// It has lost the owner mark, and is left alone.
    not_owned,
    /// The next step would change something.
    dry_run,
  };

  State state = State::in_progress;
  /// For people.
  std::string message;
  /// When to call again. Empty if nothing is under way.
  std::optional<Duration> retry_after;
  /// Of a wait, while it is `settling` or `missing`.
  Duration time_left{};
  /// What bears the mark and is not proven ours, such as a user's copy. It is left alone.
  std::vector<Part> spared;

  [[nodiscard]] bool done() const { return state == State::done; }
};

/// One call that changes something.
struct Step {
  /// The first of `makes`, with its id, or else its handle. For an update, an empty `Part`.
  using Reply = std::variant<Part, Pending>;

  /// Labels the metrics, and must be a literal.
  std::string_view operation;
  /// "create instance 'web'".
  std::string description;
  /// All that it may make, with the main part first. Empty for an update.
  std::vector<Slot> makes;
  /// The main part comes of its last request, so it does not exist after `Pending` or a refusal.
  bool atomic = true;
  /// Calls the provider directly: the engine adds what `ProviderCaller` does. Its error must say,
  /// through `may_have_taken_effect`, whether the outcome is unknown.
  std::function<Task<Reply>()> send;
};

/// Holds the spec of one resource, and what it last saw of it. Its calls, but for `Step::send`, go
/// through `Cloud` or its `ProviderCaller`. The engine checks the scope around them.
class Driver {
 public:
  virtual ~Driver() = default;

  /// In the order of removal.
  [[nodiscard]] virtual std::vector<Kind> kinds() const = 0;
  /// The parts of a finished resource, for a record that has lost track of them.
  [[nodiscard]] virtual std::vector<Slot> expected() const = 0;
  /// Whether a part that is lost is made again.
  [[nodiscard]] virtual bool replaces_lost() const { return false; }
  /// Whether a recorded part has left the spec. `ensure` removes it as soon as it is not in use.
  [[nodiscard]] virtual bool is_unwanted(const Entry& /*entry*/) const { return false; }

  virtual Task<Observation> observe(Record record, Depth depth) = 0;

  /// What follows from the last observation, and from the replies since. `Record::find` says which
  /// of the parts is the one to use. It makes no call.
  virtual Result<std::variant<Progress, Step>> next(const Record& record) = 0;

  /// Asks for the deletion. True if the cloud accepted it, and false if it answered not-found.
  /// Fails with `Code::failed_precondition` while the part is in use.
  virtual Task<bool> remove(Part part, OwnerMark mark, Scope scope) = 0;
};

}  // namespace davit::owned

namespace davit {

/// Parts of any owner, each with its mark.
using MarkedParts = std::vector<std::pair<OwnerMark, owned::Part>>;

}  // namespace davit
