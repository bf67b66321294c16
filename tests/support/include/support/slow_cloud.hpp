#pragma once

#include <chrono>

#include <davit/testing/fake_openstack.hpp>

namespace davit::testing {

/// Gives the fake the speed of a real Nova, or else lists that are free and no bound on requests.
inline void set_speed(FakeOpenStack& openstack, bool slow) {
  using namespace std::chrono_literals;
  auto& options = openstack.options();
  options.request_latency = 50ms;
  options.listed_server_latency = slow ? 7ms : 0ms;
  options.briefly_listed_server_latency = slow ? 200us : 0us;
  options.requests_at_once = slow ? 16 : 0;
  options.reports_usage = false;
}

}  // namespace davit::testing
