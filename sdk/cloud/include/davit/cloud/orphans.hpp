#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/owned/driver.hpp>

// Finds and removes marked resources whose owner is gone.
namespace davit {

/// What living owners hold.
struct Claims {
  /// By id, the clusters that are known. The text, if any, says why one's resources must stay.
  std::map<std::string, std::string> clusters;
  /// An empty cluster stands for any.
  std::set<OwnerMark> marks;
  /// Who names an instance, by its id, and by its short name in lower case.
  std::map<std::string, std::string> instance_ids;
  std::map<std::string, std::string> instance_names;
  /// Who names one of `OwnerKind::list_parts`, by its id or its handle.
  std::map<std::string, std::string> part_names;
  /// By one of `marks`, its owners' records. If all of them hold parts in other scopes, what bears
  /// the mark here is listed but spared: a restore has left it behind, or a user has copied it.
  std::multimap<OwnerMark, owned::Record> records;

  /// Adds to both `marks` and `records`. An empty record holds the mark in every scope.
  void hold(const OwnerMark& mark, const owned::Record& record) {
    marks.insert(mark);
    records.emplace(mark, record);
  }
};

/// What a controller tells of the owners of its resources.
struct OwnerKind {
  /// It must fail unless it has read every owner. Null if they hold nothing.
  std::function<Task<void>(Claims&)> add_claims;
  /// Called after `add_claims`. What no kind can have made is spared.
  std::function<bool(const OwnedResource&)> can_have_made;
  /// For an owner of other parts than instances: their list, and a driver that removes them. No
  /// other list counts for their ids.
  std::function<Task<MarkedParts>()> list_parts;
  std::function<std::shared_ptr<owned::Driver>()> make_driver;
};

/// For `can_have_made`. False for an instance whose name is not its owner's, and for a volume whose
/// name starts with no such name: either may be a user's copy.
bool is_named_after_owner(const OwnedResource& resource,
                          const std::function<bool(const std::string&)>& is_owners_name);

struct OrphanOptions {
  /// Anything younger is spared, with all that shares its mark.
  Duration min_age = std::chrono::hours(1);
  /// Ids of deleted clusters to search as well. An id that no owner holds may be that of another
  /// Kubernetes cluster in the same project, so its resources are otherwise spared.
  std::vector<std::string> cluster_ids;
};

/// Resources of one mark that no owner holds.
struct Unowned {
  OwnerMark mark;
  /// Never empty.
  std::vector<OwnedResource> resources;
  /// Why they must stay. Empty for orphans.
  std::string spared_because;
  /// Null for an instance and its parts.
  std::shared_ptr<owned::Driver> driver;
  /// By id, of those that came from `OwnerKind::list_parts`.
  std::map<std::string, std::string> kinds;

  [[nodiscard]] bool is_orphaned() const { return spared_because.empty(); }
  [[nodiscard]] std::string kind_of(const OwnedResource& resource) const {
    const auto kind = kinds.find(resource.id);
    return kind != kinds.end() ? kind->second : std::string(to_string(resource.kind));
  }
};

/// Changes nothing.
Task<std::vector<Unowned>> find_unowned(Cloud cloud, std::vector<OwnerKind> owners,
                                        OrphanOptions options);

/// Deletes the orphans among `unowned`, and waits until they are gone. One that fails, or outlasts
/// `patience`, does not hold up the others.
Task<void> remove_orphans(Cloud cloud, std::vector<Unowned> unowned, Duration patience);

}  // namespace davit
