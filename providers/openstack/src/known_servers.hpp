#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include <davit/cloud/paged_lookup.hpp>
#include <davit/core/clock.hpp>

#include "records.hpp"

namespace davit::openstack {

/// Nova has no filter for a set of ids, but one for names and one for the status. This remembers
/// both, only to choose filters: a server that has changed since is missed, and looked up singly.
class KnownServers {
 public:
  void note(const ServerRecord& server, TimePoint now);
  [[nodiscard]] std::vector<FilteredBatch> select(LookupBatch batch) const;

 private:
  struct Known {
    std::string name;
    bool stopped = false;
    /// Since the last sweep.
    bool seen = false;
  };

  /// By the hash of the id, which is smaller.
  std::unordered_map<std::size_t, Known> servers_;
  TimePoint next_sweep_ = TimePoint::min();
};

}  // namespace davit::openstack
