#include "watch_stream.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "fields.hpp"
#include "selector.hpp"

namespace davit::testing::api {
namespace {

constexpr std::size_t watch_chunk_size = std::size_t{64} << 10U;
constexpr std::uint64_t longest_watch_seconds = 3600;

/// A cursor in a table's history, so that a slow reader costs no memory.
class WatchStream final : public http::BodyStream {
 public:
  WatchStream(std::shared_ptr<const Storage> storage, const Table& table, Selector selector,
              Duration timeout, bool bookmarks)
      : storage_(std::move(storage)),
        table_(&table),
        selector_(std::move(selector)),
        end_(clock().after(timeout)),
        epoch_(storage_->watch_epoch()),
        bookmarks_(bookmarks) {}

  void start_with_current_state() {
    cursor_ = storage_->version();
    table_->scan(cursor_, "", [this](const Stored& object) {
      if (selector_.matches(object)) emit("ADDED", object.text);
      return true;
    });
  }

  void start_after(Version version) {
    cursor_ = version;
    if (!storage_->can_resume(*table_, version)) expire();
  }

  Task<std::string> read(Duration silence) override {
    const auto patience = clock().after(silence);
    while (true) {
      const auto next_due = gather();
      if (!pending_.empty() || ended_) co_return std::exchange(pending_, std::string());
      if (clock().now() >= patience) {
        co_return fail(Code::deadline_exceeded, "nothing came for {}", format_duration(silence));
      }
      const auto alarm = clock().call_at(std::min({next_due, patience, end_}),
                                         [this] { table_->stirred().notify_all(); });
      DAVIT_CO_CHECK(co_await table_->stirred().wait());
    }
  }

 private:
  [[nodiscard]] Clock& clock() const { return *storage_->context().clock; }

  /// Emits what is due, and says when more will be.
  TimePoint gather() {
    ended_ = ended_ || epoch_ != storage_->watch_epoch();
    if (!ended_ && !table_->remembers(cursor_)) expire();
    if (ended_) return TimePoint::max();

    const auto now = clock().now();
    const auto last = table_->history().end();
    auto change = table_->first_change_after(cursor_);
    for (; change != last && change->time + storage_->watch_delay() <= now; ++change) {
      if (pending_.size() >= watch_chunk_size) return now;
      emit_change(*change);
      cursor_ = change->version;
    }
    if (change == last) cursor_ = std::max(cursor_, storage_->version());
    if (now >= end_) time_out();
    return change == last ? TimePoint::max() : change->time + storage_->watch_delay();
  }

  /// An object that enters or leaves the selection is added or deleted, to this watcher.
  void emit_change(const Change& change) {
    const bool was_selected = change.before && selector_.matches(*change.before);
    if (change.after && selector_.matches(*change.after)) {
      emit(was_selected ? "MODIFIED" : "ADDED", change.after->text);
    } else if (was_selected) {
      auto last_state = change.before->object();
      child(last_state, "metadata")["resourceVersion"] = std::to_string(change.version);
      emit("DELETED", json::write(std::move(last_state)));
    }
  }

  void time_out() {
    ended_ = true;
    if (!bookmarks_ || cursor_ > storage_->version()) return;
    json::Object bookmark;
    bookmark["apiVersion"] = table_->resource().api_version();
    bookmark["kind"] = table_->resource().kind;
    child(bookmark, "metadata")["resourceVersion"] = std::to_string(cursor_);
    emit("BOOKMARK", json::write(std::move(bookmark)));
  }

  void expire() {
    ended_ = true;
    const auto refused = refuse(410, fmt::format("too old resource version: {}", cursor_));
    emit("ERROR", json::write(refused.error().to_json()));
  }

  void emit(std::string_view type, std::string_view object) {
    pending_.append(R"({"type":")").append(type).append(R"(","object":)").append(object) += "}\n";
  }

  std::shared_ptr<const Storage> storage_;
  const Table* table_;
  Selector selector_;
  TimePoint end_;
  std::uint64_t epoch_;
  bool bookmarks_;
  Version cursor_ = 0;
  std::string pending_;
  bool ended_ = false;
};

}  // namespace

Outcome<std::unique_ptr<http::BodyStream>> open_watch(std::shared_ptr<const Storage> storage,
                                                      const Table& table, const std::string& ns,
                                                      const http::Url& url) {
  DAVIT_TRY(auto selector, Selector::parse(table.resource(), ns, url));
  const auto version_text = url.parameter("resourceVersion");
  const auto version = text::parse_number<std::uint64_t>(version_text.empty() ? "0" : version_text);
  if (!version) return refuse(400, fmt::format("invalid resource version '{}'", version_text));
  auto seconds = text::parse_number<std::uint64_t>(url.parameter("timeoutSeconds")).value_or(0);
  if (seconds == 0 || seconds > longest_watch_seconds) seconds = longest_watch_seconds;

  auto stream = std::make_unique<WatchStream>(std::move(storage), table, std::move(selector),
                                              std::chrono::seconds(seconds),
                                              url.parameter("allowWatchBookmarks") == "true");
  if (*version == 0) {
    stream->start_with_current_state();
  } else {
    stream->start_after(*version);
  }
  return stream;
}

}  // namespace davit::testing::api
