#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <davit/testing/event_loop.hpp>

namespace davit::bench {

struct RequestCounts {
  std::size_t all = 0;
  /// Of those, the ones for login and version discovery.
  std::size_t set_up = 0;
};

/// An OpenStack project on loopback, with a server for each of the first `node_name`s.
class TrialCloud {
 public:
  virtual ~TrialCloud() = default;

  [[nodiscard]] virtual std::string cloud_conf() const = 0;
  /// Since the last `reset_counts`.
  [[nodiscard]] virtual RequestCounts requests() const = 0;
  virtual void reset_counts() = 0;
  /// See `testing::set_speed`. A real cloud has its own.
  virtual void set_speed(bool /*slow*/) {}
};

std::unique_ptr<TrialCloud> make_fake_cloud(testing::EventLoop& loop, std::size_t servers);
/// Boots the servers in `$DAVIT_OPENSTACK_BED`, and deletes them when it is destroyed.
std::unique_ptr<TrialCloud> make_real_cloud(testing::EventLoop& loop, std::size_t servers);

}  // namespace davit::bench
