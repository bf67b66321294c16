#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include <davit/cloud/absence_timer.hpp>
#include <davit/node/controllers.hpp>

namespace davit::node {

/// Which Nodes' instances are absent, since when, and whether that is long enough. Nodes go by UID.
class AbsenceLedger {
 public:
  /// `period` is the time between lookups.
  AbsenceLedger(DeletionPolicy policy, Duration period) : policy_(policy), period_(period) {}

  /// How many Nodes the percentage of the limit refers to.
  void set_node_count(std::size_t nodes) { nodes_ = nodes; }

  /// `counts` is false for a Node that is being removed on purpose.
  void confirm_absent(const std::string& uid, bool counts, TimePoint now);
  /// Restarts the wait. The Node still counts towards the limit, since nothing has cleared it:
  /// a cloud that fails for some Nodes must not release the others.
  void restart_wait(const std::string& uid);
  /// The instance exists, or the Node is Ready, gone or not ours.
  void clear(const std::string& uid);

  /// Whether the Node's wait is over. One answer is never enough, whatever the grace period.
  [[nodiscard]] bool is_ripe(const std::string& uid, TimePoint now) const;

  /// Whether to look the Node up again. An absence that has outlasted the grace period is asked
  /// about less and less often, since each takes a request of its own.
  [[nodiscard]] bool is_due(const std::string& uid, TimePoint now) const;

  [[nodiscard]] std::size_t counted() const { return counted_; }
  [[nodiscard]] std::size_t limit() const;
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
