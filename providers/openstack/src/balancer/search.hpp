#pragma once

#include <tuple>

#include "seen.hpp"
#include "source.hpp"

namespace davit::openstack::balancer {

/// What the searches for a Service's parts share. Whoever may edit the Service can edit its record.
/// So an id there only says where to look, and a part must also bear the mark, or upstream's name
/// for this very Service.
class Search {
 public:
  Search(Source source, Seen& seen, const owned::Record& record, owned::Depth depth)
      : source_(std::move(source)), seen_(&seen), record_(&record), depth_(depth) {}

 protected:
  using Entry = owned::Entry;

  [[nodiscard]] bool removing() const { return depth_ == owned::Depth::removal; }
  [[nodiscard]] const Identity& who() const { return seen_->who; }
  [[nodiscard]] const Entry* entry_of(const std::string& id) const {
    return with_id(record_->parts, id);
  }
  [[nodiscard]] bool is_kept(const std::string& id) const;
  /// Of one that has not been removed.
  [[nodiscard]] bool has_entry(std::string_view kind) const;
  /// Whether a request of ours can have made one that the record lacks.
  [[nodiscard]] bool may_have_unrecorded(std::string_view kind) const;
  /// The Service's status is the one thing that its user cannot edit.
  [[nodiscard]] bool is_published(const std::string& address) const;
  /// Asks only once.
  Task<void> read_floating_ip(SeenBalancer& balancer) const;

  /// The recorded one first, and then the oldest, as the engine chooses.
  template <class T>
  void sort_by_preference(std::vector<T>& parts) const {
    std::ranges::sort(parts, {}, [&](const T& part) {
      return std::tuple(!is_kept(part.id), part.created.value_or(WallTime::max()), part.id);
    });
  }

  Source source_;
  Seen* seen_;
  const owned::Record* record_;
  owned::Depth depth_;
};

/// Sets the balancers of the search's `Seen`, and says which recorded ones are missing.
Task<void> read_balancers(Search search);

}  // namespace davit::openstack::balancer
