#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "clouds.hpp"
#include "cluster.hpp"
#include "contender.hpp"

namespace davit::bench {

struct Workload {
  std::size_t nodes = 1000;
  /// In the project; at least one a Node.
  std::size_t servers = 0;
  NodeShape shape;
  /// If not zero, the Nodes register over this long, while the manager runs.
  Duration arrival{};
  /// Instead of the fake.
  bool real_openstack = false;
};

struct Measurement {
  /// From the start of the process, or of the arrivals, until the last Node is initialized.
  double seconds = 0;
  /// The time that 99 in 100 Nodes did not exceed between registering and being initialized.
  double wait_seconds = 0;
  // These three last until every event has arrived.
  double cloud_requests = 0;
  double cpu_seconds = 0;
  double peak_mib = 0;
  /// Of `cloud_requests`, those for login and version discovery.
  double set_up_requests = 0;
  double events = 0;
};

template <class T, class Projection = std::identity>
double median(std::vector<T> samples, Projection of = {}) {
  std::ranges::sort(samples, {}, of);
  return std::invoke(of, samples[samples.size() / 2]);
}

/// A real API server and a cloud on loopback, for one workload.
class Arena {
 public:
  explicit Arena(Workload workload);

  /// In seconds.
  double floor(std::size_t concurrency);
  /// Of five, the one that gives the lowest floor.
  std::size_t best_concurrency();
  Measurement initialize(const Contender& contender, bool slow_cloud);

 private:
  void reset(NodeShape shape, bool with_nodes);
  testing::ProcessOptions launch(const Contender& contender);
  void await(const std::function<bool()>& condition, testing::Process* process);
  void idle_for(Duration span);

  Workload workload_;
  testing::RealTimeLoop loop_;
  testing::TempDir files_;
  Cluster cluster_{loop_};
  std::unique_ptr<TrialCloud> cloud_;
};

}  // namespace davit::bench
