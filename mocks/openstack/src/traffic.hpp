#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "api.hpp"

namespace davit::testing {

struct FakeOpenStack::State {
  Context context;
  fake_openstack::Api api;
  Override hook;
  std::vector<Fault> faults;
  std::map<Route, std::size_t> counts;
  std::size_t writes = 0;
  std::size_t servers_listed = 0;
  /// When each of `Options::requests_at_once` is free again.
  std::vector<TimePoint> busy_until;
};

namespace fake_openstack {

/// The network before the API: it counts a request, and applies the override, the faults and the
/// latency. The reply is decided on arrival and delivered after the latency.
Task<Response> carry(std::shared_ptr<FakeOpenStack::State> state, http::Request request,
                     Duration timeout);

/// As the real transport, it keeps to a request's timeout and to the write fence of `caller`.
std::shared_ptr<http::Transport> transport_to(std::shared_ptr<FakeOpenStack::State> state,
                                              Context caller);

}  // namespace fake_openstack
}  // namespace davit::testing
