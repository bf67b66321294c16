#include "watch.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "channel.hpp"
#include "status.hpp"

namespace davit::kube::detail {
namespace {

constexpr std::size_t max_event_mebibytes = 16;

// An idle watch need carry nothing, but the server ends it on time. So only silence past that
// time proves it broken, and the time is kept short.
constexpr std::chrono::seconds shortest_watch(45);
constexpr std::chrono::seconds watch_overtime(15);

std::optional<WatchEventType> watch_event_type(std::string_view name) {
  if (name == "MODIFIED") return WatchEventType::modified;
  if (name == "ADDED") return WatchEventType::added;
  if (name == "DELETED") return WatchEventType::deleted;
  if (name == "BOOKMARK") return WatchEventType::bookmark;
  return std::nullopt;
}

/// Turns chunks, cut anywhere, into events: one JSON object a line.
class EventReader {
 public:
  explicit EventReader(std::function<Result<void>(WatchEventType, json::View)> on_event)
      : on_event_(std::move(on_event)) {}

  Result<void> feed(std::string_view chunk) {
    while (!chunk.empty()) {
      const auto end = chunk.find('\n');
      const auto piece = chunk.substr(0, end);
      if (partial_.size() + piece.size() > (max_event_mebibytes << 20U)) {
        return fail(Code::bad_reply, "an event is larger than the limit of {} MiB",
                    max_event_mebibytes);
      }
      if (end == std::string_view::npos) {
        partial_ += piece;
        break;
      }
      if (partial_.empty()) {
        DAVIT_CHECK(deliver(piece));
      } else {
        DAVIT_CHECK(deliver(std::exchange(partial_, {}).append(piece)));
      }
      chunk.remove_prefix(end + 1);
    }
    return ok();
  }

  Result<void> finish() {
    if (text::trim(partial_).empty()) return ok();
    if (!parse_from_server(partial_)) {
      return fail(Code::unavailable, "the stream ended within an event");
    }
    return deliver(partial_);
  }

 private:
  Result<void> deliver(std::string_view line) {
    if (text::trim(line).empty()) return ok();
    DAVIT_TRY(const auto document, parse_from_server(line));
    const auto name = document.root()["type"].as_string().value_or("");
    const auto object = document.root()["object"];
    if (name == "ERROR") {
      const auto code = std::clamp<std::int64_t>(object["code"].as_int().value_or(500), 400, 599);
      return fail(error_from_status(object, static_cast<int>(code)));
    }
    const auto type = watch_event_type(name);
    if (!type || !object.is_object()) return fail(Code::bad_reply, "a line is no watch event");
    return on_event_(*type, object);
  }

  std::function<Result<void>(WatchEventType, json::View)> on_event_;
  std::string partial_;
};

Task<void> read_events(http::BodyStream& stream, const Clock& clock, Duration timeout,
                       EventReader& reader) {
  const auto due = clock.after(timeout);
  while (true) {
    const Duration silence = std::max(due - clock.now(), Duration::zero()) + watch_overtime;
    const auto chunk = co_await stream.read(silence);
    if (!chunk && chunk.error().code == Code::deadline_exceeded) {
      co_return fail(Code::deadline_exceeded,
                     "the server fell silent and did not end the watch after {}",
                     format_duration(timeout));
    }
    if (!chunk) co_return fail(chunk.error());
    if (chunk->empty()) co_return reader.finish();
    DAVIT_CO_CHECK(reader.feed(*chunk));
  }
}

}  // namespace

std::chrono::seconds watch_timeout(const ListOptions& options, Random& random) {
  if (options.watch_timeout) return std::max(*options.watch_timeout, std::chrono::seconds(1));
  return std::chrono::duration_cast<std::chrono::seconds>(shortest_watch * (1 + random.fraction()));
}

Task<void> watch(std::shared_ptr<Channel> channel, Resource resource, ListOptions options,
                 std::string resource_version, Client::WatchHandlers handlers) {
  const auto timeout = watch_timeout(options, *channel->context().random);
  auto call = collection_call(Verb::watch, resource, options);
  call.query.emplace_back("watch", "true");
  call.query.emplace_back("allowWatchBookmarks", "true");
  call.query.emplace_back("timeoutSeconds", std::to_string(timeout.count()));
  if (!resource_version.empty()) call.query.emplace_back("resourceVersion", resource_version);

  DAVIT_CO_TRY(const auto stream, co_await channel->open(call));
  if (handlers.on_open) handlers.on_open();
  EventReader reader(std::move(handlers.on_event));
  const auto ended = co_await read_events(*stream, *channel->context().clock, timeout, reader);
  if (!ended) co_return call.failed(ended.error());
  co_return ok();
}

}  // namespace davit::kube::detail
