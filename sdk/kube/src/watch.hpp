#pragma once

#include <memory>
#include <string>

#include <davit/kube/client.hpp>

namespace davit::kube::detail {

/// When the server is asked to end a watch.
std::chrono::seconds watch_timeout(const ListOptions& options, Random& random);

/// See `Client::watch`.
Task<void> watch(std::shared_ptr<Channel> channel, Resource resource, ListOptions options,
                 std::string resource_version, Client::WatchHandlers handlers);

}  // namespace davit::kube::detail
