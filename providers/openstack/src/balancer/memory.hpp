#pragma once

#include "seen.hpp"
#include "source.hpp"

namespace davit::openstack::balancer {

/// What the calls for one project's balancers share. It only saves requests and orders writes.
class Memory {
 public:
  struct OfService {
    TimePoint used;
    /// When it was last read with no change of ours under way.
    TimePoint checked = TimePoint::min();
    TimePoint changed = TimePoint::min();
    std::optional<TimePoint> busy_since;
    /// How things stand once the update of members that was last sent has ended.
    std::optional<Seen> expected;
    /// The id of a broken balancer that it waits to leave, and its name there.
    std::pair<std::string, std::string> leaving;
  };

  static Memory& of(const Client& client);

  /// The reference does not outlast a wait.
  OfService& service(const OwnerMark& mark, TimePoint now);
  /// The Services that wait to leave a broken balancer.
  [[nodiscard]] Strings leaving(const std::string& balancer_id) const;

  /// Counts a read that may find all in order, unless the Service was changed lately.
  void note_check(const OwnerMark& mark, TimePoint now);
  /// Null unless that read was counted, and enough others came with it to pay for whole lists.
  std::shared_ptr<SharedLists> lists_for(const OwnerMark& mark, TimePoint now);

  /// The N of Octavia's newest version, 2.N. It is never guessed: a listener that is made for too
  /// old a version is open to all.
  Task<int> version(Client client);
  /// The turn to write to one balancer or port.
  Task<Semaphore::Permit> lock(const std::string& id);

 private:
  std::map<OwnerMark, OfService> services_;
  std::shared_ptr<SharedLists> lists_;
  /// In the project, as the last whole list showed.
  std::size_t balancer_count_ = 0;
  std::map<std::string, Semaphore> locks_;
  int version_ = 0;
  TimePoint version_expires_ = TimePoint::min();
};

}  // namespace davit::openstack::balancer
