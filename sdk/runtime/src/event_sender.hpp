#pragma once

#include <memory>
#include <vector>

#include <davit/kube/client.hpp>

#include "event_log.hpp"

namespace davit::runtime {

/// Writes an `EventLog`'s series to the API server, a few at a time.
class EventSender {
 public:
  EventSender(const kube::Client& client, std::shared_ptr<EventLog> log);

  /// Sends until it is cancelled.
  Task<void> run();
  /// Sends what is left, without yielding to other requests.
  Task<void> flush();

 private:
  Task<void> yield_to_other_requests();
  /// Empties `slot` once the series has been sent, or given up.
  Task<void> deliver(std::shared_ptr<EventSeries>& slot);
  Task<void> send(EventSeries& series);

  /// The controllers' client, whose requests matter more than events.
  kube::Client others_;
  kube::Client client_;
  std::shared_ptr<EventLog> log_;
  /// Kept here so that `flush` can finish what a cancelled `run` began.
  std::vector<std::shared_ptr<EventSeries>> in_progress_;
};

}  // namespace davit::runtime
