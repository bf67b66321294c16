#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <davit/fake/provider.hpp>

namespace davit::fake {

inline constexpr std::string_view provider_name = "fake";

/// What exists in the fake cloud, and what each request does to it.
class World {
 public:
  explicit World(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  Behaviour behaviour;
  Scope scope{.region = "region-1", .project = "project-1"};

  InstanceStatus add(InstanceStatus::Fields fields);
  InstanceStatus add_running(std::string name);
  void edit(const std::string& id, const std::function<void(InstanceStatus::Fields&)>& change);
  void erase(const std::string& id);
  std::vector<InstanceStatus> all_instances();
  std::vector<OwnedResource> all_resources();

  Result<Lookup> find(const InstanceIdentifier& id);
  Result<std::vector<InstanceStatus>> find_many(const LookupBatch& batch);
  Result<std::vector<InstanceStatus>> list(const InstanceFilter& filter);
  Result<Creation> create(const InstanceSpec& spec, const OwnerMark& owner);
  Result<void> destroy(const InstanceIdentifier& id);
  Result<void> set_power(const InstanceIdentifier& id, bool on);
  [[nodiscard]] Result<void> check_network(const std::string& network) const;
  Result<Attachment> attach(const InstanceIdentifier& id, const FloatingIpSpec& spec,
                            const OwnerMark& owner);
  Result<std::vector<OwnedResource>> list_owned(const OwnerFilter& filter);
  Result<void> remove(const OwnedResource& resource);

 private:
  struct Instance {
    InstanceStatus status;
    TimePoint visible_at;
    /// When its boot, deletion or change of power ends.
    TimePoint changes_at = TimePoint::max();
    std::string boot_fault;
  };

  struct Resource {
    OwnedResource facts;
    TimePoint visible_at;
    TimePoint ready_at;
  };

  /// Ends the changes that are due.
  void advance();
  [[nodiscard]] bool in_reach(const InstanceIdentifier& id) const;
  [[nodiscard]] bool is_visible(const Instance& instance) const;
  [[nodiscard]] bool is_visible(const Resource& resource) const;
  /// Null if the credentials cannot see it.
  Instance* visible_instance(const std::string& id);
  Resource& add_resource(ResourceKind kind, std::string name, const OwnerMark& owner);
  Resource& find_or_add_part(ResourceKind kind, const std::string& name, const OwnerMark& owner);
  std::string next_address(std::string_view first_byte);
  InstanceStatus boot(const InstanceSpec& spec, const OwnerMark& owner);

  std::shared_ptr<Clock> clock_;
  std::map<std::string, Instance> instances_;
  std::map<std::string, Resource> resources_;
  TimePoint next_change_ = TimePoint::max();
  unsigned instances_made_ = 0;
  unsigned resources_made_ = 0;
  unsigned addresses_made_ = 0;
};

}  // namespace davit::fake
