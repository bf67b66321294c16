#pragma once

#include <string>

#include "world.hpp"

// What must hold of the cloud in every scenario. A breach at an instant goes to the journal.
namespace davit::simulation {

/// Whether its deletion is under way, and a false not-found may have said that it is over.
bool seems_deleted(const World& world, const std::string& id);

/// A process is about to delete what has this id.
void check_cloud_deletion(World& world, const std::string& id);
/// A process is about to give a floating IP to this instance or port.
void check_attachment(World& world, const std::string& id);
/// An owner that had `first` has just been given `second`.
void check_second_instance(World& world, const std::string& first, const std::string& second);
/// A removal is said to be done, of all that has this mark. An empty member matches any.
void check_removal(World& world, const OwnerFilter& filter, std::string_view name);

/// What one owner asks for.
struct Holding {
  std::string owner;
  std::string name;
  /// The id of the instance that it uses.
  std::string instance;
  int volumes = 0;
  bool floating_ip = false;
  /// It may then lack anything.
  bool lost = false;
  /// Only its instance is then counted.
  bool failed = false;
  int security_groups = 0;
  /// A restore has lost the owner, so nothing of its is counted.
  bool orphaned = false;
};

/// Succeeds if each owner has what it asks for, once, and nothing else of ours exists.
Result<void> check_holdings(const World& world, const std::vector<Holding>& holdings);

}  // namespace davit::simulation
