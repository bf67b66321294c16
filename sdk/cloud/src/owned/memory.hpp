#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include <davit/core/sync.hpp>

#include "rules.hpp"

namespace davit::owned {

/// What a process knows about one mark, beyond the stored record.
struct Memory {
  /// For one call, and for a whole wait.
  Semaphore turn{1};
  Semaphore turn_to_wait{1};
  Goal goal = Goal::present;
  /// The newest record, and the one that was last read or saved.
  Record record;
  Record stored;
  Timers timers;
  TimePoint used;
  /// Whether this process has ever searched by the mark.
  bool searched = false;
  /// Of the last call, if that only observed and found nothing.
  std::optional<TimePoint> found_nothing;
  /// What has held a removal up, and since when.
  std::pair<std::string, TimePoint> delay;
  std::set<std::string> reported_as_spared;
};

struct Memories {
  /// It lasts for a day after its last use.
  std::shared_ptr<Memory> of(const OwnerMark& mark, TimePoint now);

  std::map<OwnerMark, std::shared_ptr<Memory>> by_mark;
  /// The instances that `Cloud::destroy` has lately deleted.
  std::set<std::string> destroyed;
  TimePoint next_cleaning;
};

}  // namespace davit::owned
