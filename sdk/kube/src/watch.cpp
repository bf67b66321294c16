#include <algorithm>

#include <davit/core/text.hpp>

#include "channel.hpp"
#include "status.hpp"

namespace davit::kube {
namespace detail {
namespace {

constexpr std::size_t max_event_mebibytes = 16;

// An idle watch need carry nothing, but the server ends it on time. So only silence past that
// time proves it broken, and the time is kept short.
constexpr std::chrono::seconds shortest_watch(45);
constexpr std::chrono::seconds watch_overtime(15);

Result<void> deliver_event(std::string_view line, const Call& call,
                           const Client::WatchHandlers& handlers) {
  if (text::trim(line).empty()) return ok();
  DAVIT_TRY(const auto document, parse_from_server(line));
  const auto type = document.root()["type"].as_string();
  const auto object = document.root()["object"];
  if (type == "ERROR") {
    const auto code = std::clamp<std::int64_t>(object["code"].as_int().value_or(500), 400, 599);
    return fail(error_from_status(object, static_cast<int>(code), call.secrets));
  }
  using enum WatchEventType;
  for (const auto& [name, event] : {std::pair("MODIFIED", modified),
                                    {"ADDED", added},
                                    {"DELETED", deleted},
                                    {"BOOKMARK", bookmark}}) {
    if (type == name && object.is_object()) return handlers.on_event(event, object);
  }
  return fail(Code::bad_reply, "a line is no watch event");
}

/// The stream has one JSON object a line, and its chunks are cut anywhere.
Task<void> read_events(http::BodyStream& stream, const Clock& clock, Duration timeout,
                       const Call& call, const Client::WatchHandlers& handlers) {
  const auto due = clock.after(timeout);
  std::string line;
  while (true) {
    const Duration silence = std::max(due - clock.now(), Duration::zero()) + watch_overtime;
    const auto chunk = co_await stream.read(silence);
    if (!chunk && chunk.error().code == Code::deadline_exceeded) {
      co_return fail(Code::deadline_exceeded,
                     "the server fell silent and did not end the watch after {}",
                     format_duration(timeout));
    }
    if (!chunk) co_return fail(chunk.error());
    if (chunk->empty()) break;
    const auto pieces = text::split(*chunk, '\n');
    for (const auto& piece : pieces) {
      line += piece;
      if (line.size() > (max_event_mebibytes << 20U)) {
        co_return fail(Code::bad_reply, "an event is larger than the limit of {} MiB",
                       max_event_mebibytes);
      }
      if (&piece != &pieces.back())
        DAVIT_CO_CHECK(deliver_event(std::exchange(line, {}), call, handlers));
    }
  }
  if (text::trim(line).empty() || parse_from_server(line))
    co_return deliver_event(line, call, handlers);
  co_return fail(Code::unavailable, "the stream ended within an event");
}

}  // namespace

std::chrono::seconds watch_timeout(const ListOptions& options, Random& random) {
  if (options.watch_timeout) return std::max(*options.watch_timeout, std::chrono::seconds(1));
  return std::chrono::duration_cast<std::chrono::seconds>(shortest_watch * (1 + random.fraction()));
}

static Task<void> watch(std::shared_ptr<Channel> channel, Resource resource, ListOptions options,
                        std::string resource_version, Client::WatchHandlers handlers) {
  const auto timeout = watch_timeout(options, *channel->context.random);
  auto call = collection_call(Verb::watch, resource, options);
  call.query.emplace_back("watch", "true");
  call.query.emplace_back("allowWatchBookmarks", "true");
  call.query.emplace_back("timeoutSeconds", std::to_string(timeout.count()));
  if (!resource_version.empty()) call.query.emplace_back("resourceVersion", resource_version);

  DAVIT_CO_TRY(const auto stream, co_await channel->open(call));
  if (handlers.on_open) handlers.on_open();
  const auto ended =
      co_await read_events(*stream, *channel->context.clock, timeout, call, handlers);
  if (!ended) co_return call.failed(ended.error());
  co_return ok();
}

}  // namespace detail

Task<void> Client::watch(Resource resource, ListOptions options, std::string resource_version,
                         WatchHandlers handlers) const {
  return detail::watch(channel_, resource, std::move(options), std::move(resource_version),
                       std::move(handlers));
}

}  // namespace davit::kube
