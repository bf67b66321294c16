#pragma once

#include <memory>
#include <vector>

#include <davit/core/backoff.hpp>
#include <davit/core/concurrency.hpp>
#include <davit/kube/client.hpp>
#include <davit/kube/resources.hpp>

#include "event_log.hpp"

namespace davit::runtime {

/// Writes an `EventLog`'s series to the API server, a few at a time.
class EventSender {
 public:
  EventSender(const kube::Client& client, std::shared_ptr<EventLog> log)
      : others_(client), client_(client.with_options(client.options())), log_(std::move(log)) {}

  /// Sends until it is cancelled. Other requests go first, for a few seconds.
  Task<void> run() {
    auto& clock = *client_.context().clock;
    for (;;) {
      while (!log_->has_unsent()) DAVIT_CO_CHECK(co_await log_->news().wait());
      const auto patience_ends = clock.after(std::chrono::seconds(5));
      while (others_.requests_in_progress() > 0 && clock.now() < patience_ends) {
        DAVIT_CO_CHECK(co_await clock.sleep_for(std::chrono::milliseconds(50)));
      }
      DAVIT_CO_CHECK(co_await flush());
    }
  }

  /// Sends what is left, without yielding to other requests.
  Task<void> flush() {
    constexpr std::size_t most_at_once = 16;
    for (;;) {
      std::erase(in_progress_, nullptr);
      // What a cancelled round left goes first and alone: it may have been queued again since.
      if (in_progress_.empty()) {
        while (in_progress_.size() < most_at_once && log_->has_unsent()) {
          in_progress_.push_back(log_->take_unsent());
        }
      }
      if (in_progress_.empty()) co_return ok();
      std::vector<Task<void>> round;
      round.reserve(in_progress_.size());
      for (auto& slot : in_progress_) round.push_back(deliver(slot));
      DAVIT_CO_CHECK(co_await run_all(std::move(round)));
    }
  }

 private:
  /// Empties `slot` once the series has been sent, or given up.
  Task<void> deliver(std::shared_ptr<EventSeries>& slot) {
    constexpr int most_tries = 12;
    constexpr Backoff backoff{.first = std::chrono::milliseconds(250)};
    const auto& context = client_.context();
    for (int tries = 1;; ++tries) {
      const auto sent = co_await send(*slot);
      if (sent) break;
      if (sent.error().code == Code::cancelled) co_return sent;
      if (!is_transient(sent.error().code) || tries == most_tries) {
        context.metrics->count(dropped_events, {});
        context.log->warning("an event could not be recorded",
                             {{"event", slot->name}, {"error", sent.error().message}});
        break;
      }
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(backoff.delay(tries, *context.random)));
    }
    slot.reset();
    co_return ok();
  }

  Task<void> send(EventSeries& series) {
    const auto& event = series.event;
    const kube::Target target{
        .resource = kube::event_resource,
        .key = {.name = series.name, .ns = event.key.ns.empty() ? "default" : event.key.ns}};
    const auto news = [&] {
      return json::Object{{"message", event.message},
                          {"count", series.count},
                          {"lastTimestamp", format_timestamp(series.last)}};
    };
    if (series.created) {
      const auto patched = co_await client_.merge_patch(target, news());
      if (patched) co_return ok();
      // The server drops an event after an hour.
      if (patched.error().code != Code::not_found) co_return fail(patched.error());
    }
    json::Object involved{{"apiVersion", event.resource.api_version()},
                          {"kind", event.resource.kind},
                          {"name", event.key.name},
                          {"uid", event.uid}};
    if (!event.key.ns.empty()) involved["namespace"] = event.key.ns;
    auto body = news();
    body["metadata"] = json::Object{{"name", series.name}, {"namespace", target.key.ns}};
    body["involvedObject"] = std::move(involved);
    body["type"] = event.type == EventType::warning ? "Warning" : "Normal";
    body["reason"] = event.reason;
    body["firstTimestamp"] = format_timestamp(series.first);
    body["source"].emplace_object()["component"] = series.component;
    body["reportingComponent"] = series.component;
    const auto created = co_await client_.create(target, std::move(body));
    // It exists already if the reply to an earlier try was lost.
    series.created = created || created.error().code == Code::already_exists;
    if (!series.created) co_return fail(created.error());
    co_return ok();
  }

  /// The controllers' client, whose requests matter more than events.
  kube::Client others_;
  kube::Client client_;
  std::shared_ptr<EventLog> log_;
  /// Kept here so that `flush` can finish what a cancelled `run` began.
  std::vector<std::shared_ptr<EventSeries>> in_progress_;
};

}  // namespace davit::runtime
