#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <davit/cloud/absence_timer.hpp>
#include <davit/cloud/owned/driver.hpp>

// Every rule against duplicates, leaks and wrongful deletions. None has I/O or a clock.
namespace davit::owned {

enum class Goal { present, removed };

struct Times {
  /// When the last observation began. Only a search that began after a wait proves anything.
  TimePoint asked;
  TimePoint now;
  WallTime wall_now;
  Duration settle_time{};
  Duration poll_period{};
  Duration missing_period{};
};

/// Waits are measured by this process alone, since a stored time is by another's clock. That time
/// only names the wait: with another one, another process has acted, and the wait begins again.
struct Timers {
  /// When this process made each attempt, or first read of it.
  std::map<WallTime, TimePoint> attempts;
  /// By the part's id, or "" for empty searches.
  std::map<std::string, std::pair<WallTime, AbsenceTimer>> absences;
  /// The ids whose deletion this process has seen accepted.
  std::set<std::string> deleted;

  Duration time_to_settle(WallTime attempt, const Times& times);
  /// The longest of the record's unsettled attempts.
  Duration time_to_settle(const Record& record, const Times& times);
  /// Gives the watched time, and sets `since` if it is empty.
  Duration note_not_found(const std::string& id, std::optional<WallTime>& since,
                          const Times& times);
  [[nodiscard]] Duration absent_for(const std::string& id) const;
};

/// An observation, with its parts told apart.
struct Facts {
  std::vector<Kind> kinds;
  /// In the order of removal.
  std::vector<Part> ours;
  std::vector<Part> spared;
  /// Kept parts that have lost the mark.
  std::vector<Part> unmarked;
  std::map<std::string, std::string> not_found;

  [[nodiscard]] const Kind& kind(std::string_view name) const;
  [[nodiscard]] bool shows(const Entry& entry) const;
};

/// Gives the entry what is known of its part.
void fill(Entry& entry, const Part& part, Entry::State state);
Entry* entry_with_id(Record& record, std::string_view id);
/// The entry that stands for `slot`, which is added if there is none.
Entry& entry_for(Record& record, const Slot& slot);

/// Adds to a stored record, which may be stale, what this process has lately learned.
void merge(Record& record, const Record& remembered, Goal goal);

/// Whether no search has shown the part yet, or which of two namesakes is the one in use.
bool needs_search(const Record& record, const Entry& entry);
Depth depth_for(const Record& record, Timers& timers, Goal goal, const Driver& driver,
                const Times& times);

/// Decides which parts are ours, and notes in `record` all that the observation shows.
Facts note_observation(Record& record, Timers& timers, const Driver& driver, Observation seen,
                       Depth depth, const Times& times);

/// What `ensure` removes.
std::vector<Part> duplicates_to_remove(Record& record, const Facts& facts);
std::vector<Part> unwanted_to_remove(Record& record, const Facts& facts, const Driver& driver);
/// Whether a duplicate has yet to be removed, or the search that would show one has yet to come.
bool may_have_duplicates(const Record& record, Timers& timers, const Facts& facts,
                         const Times& times);
/// Why `ensure` cannot go on to the driver's next step, if it cannot.
std::optional<Progress> obstacle_to_ensure(const Record& record, const Timers& timers,
                                           const Facts& facts, bool replaces_lost,
                                           const Times& times);
/// Why `step` may not be sent yet, if it may not.
Result<std::optional<Progress>> obstacle_to_step(const Record& record, Timers& timers,
                                                 const Facts& facts, const Step& step,
                                                 const Times& times);
/// The record to store before `step` is sent.
Record before_step(Record record, Timers& timers, const Facts& facts, const Step& step,
                   const Times& times);
/// The record after the reply. `before` is the one that `before_step` was given.
Record after_step(Record record, const Record& before, Timers& timers, const Step& step,
                  const Result<Step::Reply>& reply, const Times& times);

/// When to call again. `unsure` is what `may_have_duplicates` says of a resource that is done.
std::optional<Duration> time_to_retry(const Progress& progress, Goal goal, bool unsure,
                                      const Record& record, Timers& timers, const Times& times);

/// The parts to remove now, all of one kind, or else how the removal stands.
std::variant<Progress, std::vector<Part>> decide_removal(Record& record, Timers& timers,
                                                         const Facts& facts, const Times& times);
void note_removed(Record& record, const Facts& facts, const std::string& id);
/// For how long a part may show although the removal is done.
Duration time_to_sweep(const Record& record, Duration settle_time);
/// A record whose removal is done, which keeps only the ids that a stale list may still show.
Record finished(Record record);

}  // namespace davit::owned
