#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <davit/fake/provider.hpp>

namespace davit::fake {

inline constexpr std::string_view provider_name = "fake";

/// What exists in the fake cloud, and what each request does to it.
class World {
 public:
  explicit World(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  [[nodiscard]] Clock& clock() const { return *clock_; }

  /// By the instance's id.
  std::map<std::string, std::vector<std::string>> security_groups;
  Behaviour behaviour;
  Scope scope{.region = "region-1", .project = "project-1"};
  /// By id or by kind.
  std::map<std::variant<std::string, ResourceKind>, TimePoint> hidden_until;

  /// Counts what has been made. A call whose search ran at one revision misses all later ones.
  using Revision = unsigned;
  [[nodiscard]] Revision revision() const { return revision_; }
  static std::vector<PartName> parts_of(const InstanceSpec& spec);

  InstanceStatus add(InstanceStatus::Fields fields);
  InstanceStatus add_running(std::string name);
  void edit(const std::string& id, const std::function<void(InstanceStatus::Fields&)>& change);
  void erase(const std::string& id);
  std::string copy(const std::string& id, std::string name, std::string copy_of);
  std::vector<InstanceStatus> all_instances();
  std::vector<OwnedResource> all_resources();

  Result<Lookup> find(const InstanceIdentifier& id);
  Result<std::vector<InstanceStatus>> find_many(const LookupBatch& batch);
  Result<std::vector<InstanceStatus>> list(const InstanceFilter& filter);
  Result<Creation> create(const InstanceSpec& spec, const OwnerMark& owner, Revision searched);
  Result<void> destroy(const InstanceIdentifier& id);
  Result<void> set_power(const InstanceIdentifier& id, bool on);
  [[nodiscard]] Result<void> check_network(const std::string& network) const;
  [[nodiscard]] Result<void> check_spec(const InstanceSpec& spec) const;
  Result<Attachment> attach(const InstanceIdentifier& id, const FloatingIpSpec& spec,
                            const OwnerMark& owner, Revision searched);
  Result<std::vector<OwnedResource>> list_owned(const OwnerFilter& filter);
  Result<bool> remove(const OwnedResource& resource);

 private:
  struct Instance {
    InstanceStatus status;
    TimePoint visible_at;
    /// When its boot, deletion or change of power ends.
    TimePoint changes_at = TimePoint::max();
    std::string boot_fault;
    Revision revision = 0;
  };

  struct Resource {
    OwnedResource facts;
    TimePoint visible_at;
    TimePoint ready_at;
    Revision revision = 0;
  };

  /// Ends the changes that are due.
  void advance();
  [[nodiscard]] bool in_reach(const InstanceIdentifier& id) const;
  [[nodiscard]] bool is_hidden(ResourceKind kind, const std::string& id) const;
  [[nodiscard]] bool is_visible(const Instance& instance) const;
  [[nodiscard]] bool is_visible(const Resource& resource) const;
  /// Null if the credentials cannot see it.
  Instance* visible_instance(const std::string& id);
  Resource& add_resource(ResourceKind kind, std::string name, const OwnerMark& owner);
  Resource& find_or_add_part(const PartName& part, const OwnerMark& owner, Revision searched);
  std::string next_address(std::string_view first_byte);
  InstanceStatus boot(const InstanceSpec& spec, const OwnerMark& owner);

  std::shared_ptr<Clock> clock_;
  std::map<std::string, Instance> instances_;
  std::map<std::string, Resource> resources_;
  TimePoint next_change_ = TimePoint::max();
  Revision revision_ = 0;
  unsigned instances_made_ = 0;
  unsigned resources_made_ = 0;
  unsigned addresses_made_ = 0;
};

}  // namespace davit::fake
