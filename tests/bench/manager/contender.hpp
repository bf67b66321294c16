#pragma once

#include <string>
#include <vector>

#include "support/kube_bed.hpp"

namespace davit::bench {

/// A cloud-controller-manager, with its flags but for where the servers are.
struct Contender {
  std::string name;
  std::vector<std::string> command;

  /// Writes `cloud_conf` into `files`.
  [[nodiscard]] testing::ProcessOptions against(const testing::KubeBed& bed,
                                                const std::string& cloud_conf,
                                                testing::TempDir& files) const;
};

double in_seconds(Duration span);
double cpu_seconds_of(const testing::Process& process);
double peak_mib_of(const testing::Process& process);

}  // namespace davit::bench
