#include "event_sender.hpp"

#include <davit/core/backoff.hpp>
#include <davit/core/concurrency.hpp>
#include <davit/kube/resources.hpp>

namespace davit::runtime {
namespace {

kube::Target target_of(const EventSeries& series) {
  const auto& ns = series.event.key.ns;
  return {.resource = kube::event_resource,
          .key = {.name = series.name, .ns = ns.empty() ? "default" : ns}};
}

json::Object news_of(const EventSeries& series) {
  return {{"message", series.event.message},
          {"count", series.count},
          {"lastTimestamp", format_timestamp(series.last)}};
}

json::Object whole_event(const EventSeries& series) {
  const auto& event = series.event;
  json::Object involved{{"apiVersion", event.resource.api_version()},
                        {"kind", event.resource.kind},
                        {"name", event.key.name},
                        {"uid", event.uid}};
  if (!event.key.ns.empty()) involved["namespace"] = event.key.ns;
  auto body = news_of(series);
  body["metadata"] = json::Object{{"name", series.name}, {"namespace", target_of(series).key.ns}};
  body["involvedObject"] = std::move(involved);
  body["type"] = event.type == EventType::warning ? "Warning" : "Normal";
  body["reason"] = event.reason;
  body["firstTimestamp"] = format_timestamp(series.first);
  body["source"].emplace_object()["component"] = series.component;
  body["reportingComponent"] = series.component;
  return body;
}

}  // namespace

EventSender::EventSender(const kube::Client& client, std::shared_ptr<EventLog> log)
    : others_(client), client_(client.with_options(client.options())), log_(std::move(log)) {}

Task<void> EventSender::run() {
  for (;;) {
    while (!log_->has_unsent()) DAVIT_CO_CHECK(co_await log_->news().wait());
    DAVIT_CO_CHECK(co_await yield_to_other_requests());
    DAVIT_CO_CHECK(co_await flush());
  }
}

Task<void> EventSender::yield_to_other_requests() {
  auto& clock = *client_.context().clock;
  const auto patience_ends = clock.after(std::chrono::seconds(5));
  while (others_.requests_in_progress() > 0 && clock.now() < patience_ends) {
    DAVIT_CO_CHECK(co_await clock.sleep_for(std::chrono::milliseconds(50)));
  }
  co_return ok();
}

Task<void> EventSender::flush() {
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

Task<void> EventSender::deliver(std::shared_ptr<EventSeries>& slot) {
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

Task<void> EventSender::send(EventSeries& series) {
  if (series.created) {
    const auto patched = co_await client_.merge_patch(target_of(series), news_of(series));
    if (patched) co_return ok();
    // The server drops an event after an hour.
    if (patched.error().code != Code::not_found) co_return fail(patched.error());
  }
  const auto created = co_await client_.create(target_of(series), whole_event(series));
  // It exists already if the reply to an earlier try was lost.
  series.created = created || created.error().code == Code::already_exists;
  if (!series.created) co_return fail(created.error());
  co_return ok();
}

}  // namespace davit::runtime
