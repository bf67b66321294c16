#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <davit/kube/cache.hpp>
#include <davit/kube/node.hpp>
#include <davit/testing/event_loop.hpp>

#include "kubelet.hpp"
#include "support/kube_bed.hpp"

namespace davit::bench {

/// A real API server, and a watch that counts the Nodes which have been initialized.
class Cluster {
 public:
  explicit Cluster(testing::EventLoop& loop);

  [[nodiscard]] testing::KubeBed& bed() { return bed_; }

  /// Removes every Node, event and lease.
  void clear();
  /// Registers the first `count` of `node_name`, evenly spread over `span`.
  Task<void> register_nodes(std::size_t count, NodeShape shape, Duration span);
  [[nodiscard]] std::size_t registered() const { return nodes_.size(); }
  [[nodiscard]] std::size_t initialized() const { return initialized_; }
  /// For each Node since `clear`, the time from when the watch first saw it until it was done.
  [[nodiscard]] const std::vector<Duration>& waits() const { return waits_; }
  /// "Synced" events.
  std::size_t count_events();

  /// The floor: the two writes of each Node, by a client that knows the answers already.
  Task<void> write_trivially(std::size_t count, std::size_t concurrency);

 private:
  testing::EventLoop* loop_;
  testing::KubeBed bed_;
  kube::Client client_;
  kube::Cache<kube::Node> nodes_;
  std::size_t initialized_ = 0;
  std::map<std::string, TimePoint> first_seen_;
  std::vector<Duration> waits_;
  testing::EventLoop::Background watching_;
};

}  // namespace davit::bench
