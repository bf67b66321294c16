#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include <davit/cloud/cloud.hpp>

namespace davit::machine {

/// Times the spells in which the cloud denies something, one for each owner id. Only what this
/// process has watched counts: a stored start says nothing of the time in which nobody asked, and
/// an earlier manager may have seen the thing since, and died before it could say so.
class Vigil {
 public:
  /// `period` is the usual time between two questions.
  Vigil(Cloud cloud, std::shared_ptr<Clock> clock, Duration period);

  /// Notes a denial of a request that began at `asked`, and says how much longer the spell must
  /// last to be believed. `since` is its stored start, which this sets if it is empty.
  Duration note_denial(const std::string& owner, std::optional<WallTime>& since, TimePoint asked);
  /// The cloud has shown the thing.
  void end_spell(const std::string& owner, std::optional<WallTime>& since);

 private:
  struct Spell {
    WallTime since;
    TimePoint watched_until;
    Duration watched{};
  };

  void forget_abandoned_spells();

  Cloud cloud_;
  std::shared_ptr<Clock> clock_;
  Duration longest_gap_;
  std::map<std::string, Spell> spells_;
  TimePoint next_sweep_;
};

}  // namespace davit::machine
