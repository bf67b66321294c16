#include "event_sender.hpp"

#include <davit/core/backoff.hpp>
#include <davit/kube/detail/resources.hpp>

namespace davit::runtime {
namespace {

kube::Target target_of(const EventSeries& series) {
  const auto& ns = series.event.key.ns;
  return {.resource = kube::detail::event_resource,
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
  constexpr int most_tries = 12;
  constexpr Backoff backoff{.first = std::chrono::milliseconds(250)};
  const auto& context = client_.context();
  int failures = 0;
  while (in_progress_ || log_->has_unsent()) {
    if (!in_progress_) in_progress_ = log_->take_unsent();
    const auto sent = co_await send(*in_progress_);
    if (!sent && sent.error().code == Code::cancelled) co_return sent;
    if (!sent && is_transient(sent.error().code) && ++failures < most_tries) {
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(backoff.delay(failures, *context.random)));
      continue;
    }
    if (!sent) {
      context.metrics->count(dropped_events, {});
      context.log->warning("an event could not be recorded",
                           {{"event", in_progress_->name}, {"error", sent.error().message}});
    }
    failures = 0;
    in_progress_.reset();
  }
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
