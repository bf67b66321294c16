#pragma once

#include <functional>
#include <memory>
#include <string>

#include <davit/http/transport.hpp>

#include "link.hpp"

// The unreliable way from a process to the cloud.
namespace davit::simulation {

struct CloudRequest {
  enum class Effect { reads, creates, updates, deletes };

  Effect effect = Effect::reads;
  /// The id of what it deletes, or of the instance that it gives a floating IP.
  std::string target;
  std::string description;
};

/// `perform` has the effect, and keeps the reply for its caller, who may be gone by then. It never
/// waits, and gives a few words for the history. An error here means that no reply arrived.
Task<void> send_unreliably(std::shared_ptr<Link> link, CloudRequest request,
                           std::function<Task<std::string>()> perform);

/// The same for a cloud that speaks HTTP.
std::shared_ptr<http::Transport> make_cloud_transport(
    std::shared_ptr<Link> link, CloudRequest (*classify)(const http::Request&),
    std::function<http::Response(const http::Request&)> serve);

}  // namespace davit::simulation
