#pragma once

#include "world.hpp"

namespace davit::fake {

/// The fake's security groups, with the harder trait of each real cloud: names need not be unique,
/// and a group cannot be deleted while another's rule names it.
class GroupStore {
 public:
  [[nodiscard]] std::vector<SecurityGroupStatus> all() const;
  std::vector<SecurityGroupStatus> list(const World& world, const OwnerFilter& filter);
  std::optional<SecurityGroupStatus> find(const World& world, const std::string& id);
  SecurityGroupStatus create(const World& world, std::string name, OwnerMark owner);
  Result<void> add_rules(const World& world, const std::string& id,
                         std::vector<SecurityRule> rules);
  Result<void> remove_rules(const World& world, const std::string& id,
                            const std::vector<SecurityRule>& rules);
  Result<bool> remove(World& world, const std::string& id);

 private:
  struct Group {
    SecurityGroupStatus status;
    Scope scope;
    TimePoint visible_at;
  };

  /// Null if the credentials cannot see it.
  SecurityGroupStatus* visible(const World& world, const std::string& id);

  std::map<std::string, Group> groups_;
  unsigned made_ = 0;
};

}  // namespace davit::fake
