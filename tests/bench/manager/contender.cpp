#include "contender.hpp"

#include <ctime>
#include <fstream>
#include <stdexcept>

namespace davit::bench {

testing::ProcessOptions Contender::against(const testing::KubeBed& bed,
                                           const std::string& cloud_conf,
                                           testing::TempDir& files) const {
  // Without this, upstream would ask a metadata address for its own name.
  const auto config = cloud_conf + "[Metadata]\nsearch-order=configDrive\n";
  auto words = command;
  words.insert(words.end(), {"--cloud-provider=openstack", "--bind-address=127.0.0.1",
                             "--authorization-always-allow-paths=/*",
                             "--cloud-config=" + files.write("cloud.conf", config).string(),
                             "--kubeconfig=" + bed.admin_kubeconfig().string()});
  return {.command = std::move(words)};
}

double in_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

double cpu_seconds_of(const testing::Process& process) {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(process.id(), &clock) != 0 || ::clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("the manager's CPU time cannot be read");
  }
  return in_seconds(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec));
}

double peak_mib_of(const testing::Process& process) {
  std::ifstream status(fmt::format("/proc/{}/status", process.id()));
  for (std::string word; status >> word;) {
    if (double kib = 0; word == "VmHWM:" && status >> kib) return kib / 1024;
  }
  throw std::runtime_error("the manager's peak memory cannot be read");
}

}  // namespace davit::bench
