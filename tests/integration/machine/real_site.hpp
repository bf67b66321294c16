#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "bed/openstack.hpp"
#include "support/davit_program.hpp"

namespace davit::testing {

/// The real `davit manager` on both real beds, as the shipped ServiceAccount. The tests share an
/// API server, and must leave it without Machines and CloudClusters.
class RealSite : public ::testing::Test {
 protected:
  using Words = std::vector<std::string>;

  static void SetUpTestSuite();
  static void TearDownTestSuite();
  void SetUp() override;
  void TearDown() override;

  static std::string example(std::string_view name);
  static std::string get(const std::string& object, std::string_view json_path);
  static std::string condition(const std::string& object, std::string_view type,
                               std::string_view field);
  static void patch(const std::string& object, const std::string& merge_patch);
  static void patch_status(const std::string& object, const std::string& status);

  void start_manager();
  /// `davit` with these words, and the flags that name both beds.
  [[nodiscard]] ProcessOptions command(Words words) const;
  /// Notes the CloudCluster's id, for `inventory` and for the clean-up after a failure.
  void adopt_cluster(const std::string& object);

  [[nodiscard]] bool eventually(const std::function<bool()>& holds);
  [[nodiscard]] bool await_reason(const std::string& object, std::string_view type,
                                  std::string_view reason);
  [[nodiscard]] bool await_removal(const std::string& object);

  /// A document of OpenStack's. Throws if the request fails.
  json::Document read(std::string_view service, const std::string& path);
  /// "<collection> <id>" for each server, port, group, volume and floating IP that bears the
  /// cluster's id or has an example's name. Other tests may be using the project too.
  std::set<std::string> inventory();

  static inline std::unique_ptr<KubeBed> kube;
  static inline std::unique_ptr<TempDir> files;
  static inline std::string kubeconfig;
  RealTimeLoop loop;
  OpenStackBed openstack{loop};
  std::optional<Process> manager;
  std::string cluster_id = "none yet";
};

}  // namespace davit::testing
