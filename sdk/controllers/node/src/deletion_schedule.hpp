#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include <davit/cloud/absence_timer.hpp>
#include <davit/node/controllers.hpp>

namespace davit::node {

/// When `DeletionPolicy` lets each Node go, by UID. The engine's `AbsenceTimer` says how long an
/// instance has been absent; this adds the limit on how many may be absent at once.
class DeletionSchedule {
 public:
  /// `period` is the time between lookups.
  DeletionSchedule(DeletionPolicy policy, Duration period) : policy_(policy), period_(period) {}

  /// How many Nodes the percentage of the limit refers to.
  void set_node_count(std::size_t nodes) { nodes_ = nodes; }

  /// `counts` is false for a Node that is being removed on purpose.
  void confirm_absent(const std::string& uid, bool counts, TimePoint now) {
    auto& absence = absences_[uid];
    auto& timer = absence.timer;
    absence.repeated = timer.last().has_value();
    timer.note_not_found(now, now, std::max({2 * period_, policy_.grace / 4, timer.watched() / 2}));
    if (std::exchange(absence.counts, counts)) --counted_;
    if (counts) ++counted_;
    if (over_limit()) last_over_limit_ = now;
  }

  /// Restarts the wait. The Node still counts towards the limit, since nothing has cleared it:
  /// a cloud that fails for some Nodes must not release the others.
  void restart_wait(const std::string& uid) {
    const auto found = absences_.find(uid);
    if (found != absences_.end()) found->second = {.counts = found->second.counts};
  }

  /// The instance exists, or the Node is Ready, gone or not ours.
  void clear(const std::string& uid) {
    const auto removed = absences_.extract(uid);
    if (removed && removed.mapped().counts) --counted_;
  }

  /// Whether the Node's wait is over. One answer is never enough, whatever the grace period.
  [[nodiscard]] bool is_ripe(const std::string& uid, TimePoint now) const {
    const auto found = absences_.find(uid);
    if (found == absences_.end()) return false;
    const auto& absence = found->second;
    if (!absence.repeated || absence.timer.watched() < policy_.grace) return false;
    if (absence.timer.watched() >= policy_.hold) return true;
    // A cloud that is recovering brings instances back one by one, so the last few get a new grace.
    return !over_limit() && (!last_over_limit_ || now - *last_over_limit_ >= policy_.grace);
  }

  /// Whether to look the Node up again. An absence that has outlasted the grace period is asked
  /// about less and less often, since each takes a request of its own.
  [[nodiscard]] bool is_due(const std::string& uid, TimePoint now) const {
    constexpr Duration longest_pause = std::chrono::seconds(30);
    const auto found = absences_.find(uid);
    if (found == absences_.end() || found->second.timer.watched() <= policy_.grace) return true;
    const auto observed = found->second.timer.watched();
    auto pause = std::min(observed / 10, longest_pause);
    if (observed < policy_.hold) pause = std::min(pause, policy_.hold - observed);
    return now + period_ / 2 >= found->second.timer.last().value_or(now) + pause;
  }

  [[nodiscard]] std::size_t counted() const { return counted_; }
  [[nodiscard]] std::size_t limit() const {
    return std::max(policy_.limit_count, nodes_ * policy_.limit_percent / 100);
  }
  [[nodiscard]] bool over_limit() const { return counted_ > limit(); }

 private:
  struct Absence {
    AbsenceTimer timer;
    bool repeated = false;
    bool counts = false;
  };

  DeletionPolicy policy_;
  Duration period_;
  std::map<std::string, Absence> absences_;
  std::size_t nodes_ = 0;
  std::size_t counted_ = 0;
  std::optional<TimePoint> last_over_limit_;
};

}  // namespace davit::node
