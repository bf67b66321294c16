#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <davit/testing/api_server.hpp>

#include "storage.hpp"

namespace davit::testing::api {

bool matches(const ApiMatch& match, const ApiCall& call);

/// What lies between the clients and the storage: latency, faults and the record of calls.
struct Traffic {
  Duration latency{};
  /// Shared, since a fault's callback may add or clear faults.
  std::vector<std::shared_ptr<ApiFault>> faults;
  std::vector<ApiCall> calls;
  /// How many calls were recorded before `calls.front()`.
  std::size_t calls_cleared = 0;

  /// Counts the call against the faults, and gives the first that strikes it, or null.
  std::shared_ptr<const ApiFault> fault_for(const ApiCall& call);
};

std::shared_ptr<http::Transport> make_server_transport(std::shared_ptr<Storage> storage,
                                                       std::shared_ptr<Traffic> traffic,
                                                       std::string user);

}  // namespace davit::testing::api
