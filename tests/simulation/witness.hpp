#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <davit/testing/api_server.hpp>

namespace davit::simulation {

/// Sees every version of every object, at the instant of its write, through watches that no fault
/// touches. Names are unique within a resource.
class Witness {
 public:
  /// `before` is missing for a creation and `after` for a deletion.
  using Observer = std::function<void(const kube::Resource&, json::View before, json::View after)>;

  /// Follows that resource for an hour, which no run lasts.
  Task<void> follow(testing::ApiServer server, kube::Resource resource);
  void on_change(Observer observer) { observer_ = std::move(observer); }

  /// Forgets every object. Until `resume`, the observer is not called.
  void reset();
  void resume() { reporting_ = true; }

  /// The views last until the simulation next runs.
  [[nodiscard]] std::vector<json::View> all(const kube::Resource& resource) const;
  /// Missing if there is none.
  [[nodiscard]] json::View find(const kube::Resource& resource, const std::string& name) const;

 private:
  void take(const kube::Resource& resource, const json::Document& event);

  /// The last event of each object, by plural and name.
  std::map<std::string_view, std::map<std::string, json::Document>> events_;
  Observer observer_;
  bool reporting_ = true;
};

std::string name_of(json::View object);
/// `status.phase`, or a NodeShadow's `spec.state`.
std::string phase_of(json::View object);
bool is_deleting(json::View object);
bool has_finalizer(json::View object);
bool has_condition(json::View object, std::string_view type);
bool has_taint(json::View node, std::string_view key);
bool is_opted_in(json::View node);
/// No health check has passed since, so it waits for a person to uncordon it.
bool opted_out_after_reboot(json::View node);
bool is_updating(json::View shadow);
std::string instance_id_in(json::View provider_id);
/// The id in the providerID of a Node or a Machine. Empty if it has none.
std::string instance_id_of(json::View object);
/// The owner in the mark of a Machine's or a bastion's resources.
std::string owner_id_of(json::View object);

}  // namespace davit::simulation
