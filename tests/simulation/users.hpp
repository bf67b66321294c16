#pragma once

#include <optional>
#include <string>

#include "kube_world.hpp"

namespace davit::simulation {

/// The people who own the cluster, and their neighbours in the cloud and at the broker.
class Users {
 public:
  explicit Users(KubeWorld& world) : world_(&world) {}

  /// Makes what exists before the managers start.
  void move_in();
  /// Perhaps makes one change, during the storm.
  void act();
  /// Deletes some Machines' instances, too late for anyone to delete the Machines as well.
  void act_last();
  /// After the storm, does what the manual leaves to an operator, and no more.
  void tidy_up();

 private:
  /// Gives the cloud's scope.
  std::string add_neighbours();
  void add_machine();
  void add_service();
  void add_binding(const std::string& instance);
  void change_machines();
  void change_services();
  void change_nodes();
  void change_instances();
  void change_bastion();
  void change_groups();
  void copy_instance();
  void remove_node(json::View node);
  /// One that is not being deleted. Missing if there is none.
  json::View pick(const kube::Resource& resource);

  KubeWorld* world_;
  int serial_ = 0;
  std::size_t bastions_ = 0;
  bool cluster_deleted_ = false;
};

}  // namespace davit::simulation
