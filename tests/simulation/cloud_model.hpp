#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/provider.hpp>
#include <davit/core/context.hpp>

#include "route_model.hpp"

namespace davit::simulation {

struct Link;

/// Something that a cloud holds, whatever its API would answer.
struct Asset {
  /// A security group is `other`.
  ResourceKind kind = ResourceKind::instance;
  std::string id;
  std::string name;
  /// Empty if it has none.
  OwnerMark owner;
  /// The id of an instance.
  std::string attached_to;
  /// Of a part, `running` unless it is being made or deleted.
  InstanceState state = InstanceState::running;
  std::string flavor;
};

/// From a server's metadata or its tags.
OwnerMark mark_in(const std::map<std::string, std::string>& labels);

/// One of the three clouds: its provider, its truth, and what its other users can do.
class CloudModel {
 public:
  /// What a spec or a Node may name.
  struct Names {
    std::string image;
    std::string network;
    /// What comes before an instance's id.
    std::string provider_id_prefix;
    /// Whether ports are resources of their own, and whether every instance has a root volume.
    bool has_ports = true;
    bool always_has_volume = false;
  };
  static constexpr std::array flavors{"size-0", "size-1", "size-2", "size-3", "size-4", "size-5"};

  virtual ~CloudModel() = default;

  [[nodiscard]] const Names& names() const { return names_; }
  /// It lasts until the next change, or until time passes.
  const std::vector<Asset>& assets();
  /// Call it after any change.
  void note_change() {
    stale_ = true;
    ++changes_;
  }
  [[nodiscard]] std::size_t changes() const { return changes_; }

  /// The first port of each TCP rule of a security group.
  virtual std::set<int> open_ports(const std::string& group) = 0;

  /// Call it before `connect`.
  virtual std::unique_ptr<RouteModel> add_route_table() = 0;

  /// The provider, whose every request goes through `send_unreliably`.
  virtual std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) = 0;

  virtual void set_times(Duration boot, Duration deletion) = 0;
  /// Whether it answers not-found for all that it holds.
  virtual void deny(bool denied) = 0;
  virtual void hide(const std::string& id, Duration time) = 0;

  // What users do, at once. The first two give the new id.
  virtual std::string add_instance(const std::string& name) = 0;
  virtual std::string copy(const Asset& original, const std::string& name) = 0;
  virtual void set_power(const std::string& id, bool on) = 0;
  virtual void erase_instance(const std::string& id) = 0;

 protected:
  CloudModel(Names names, std::shared_ptr<Clock> clock)
      : names_(std::move(names)), clock_(std::move(clock)) {}

 private:
  virtual std::vector<Asset> read_assets() = 0;

  Names names_;
  std::shared_ptr<Clock> clock_;
  std::vector<Asset> assets_;
  bool stale_ = true;
  std::size_t changes_ = 0;
  /// Set while one of `assets_` is about to change by itself.
  std::optional<TimePoint> valid_only_at_;
};

inline constexpr std::array cloud_names{"fake", "OpenStack", "EC2"};

std::unique_ptr<CloudModel> make_fake_model(const Context& context);
std::unique_ptr<CloudModel> make_openstack_model(const Context& context);
std::unique_ptr<CloudModel> make_ec2_model(const Context& context);

}  // namespace davit::simulation
