#include <algorithm>

#include <davit/core/backoff.hpp>
#include <davit/core/sync.hpp>
#include <davit/kube/cache.hpp>

#include "channel.hpp"
#include "store.hpp"

namespace davit::kube {
namespace {

constexpr Metric cache_objects{.name = "davit_kube_cache_objects", .help = "Objects in a cache."};
constexpr Metric cache_healthy{.name = "davit_kube_cache_healthy",
                               .help = "1 while a cache is synced and its watch works."};
constexpr Metric cache_failures{.name = "davit_kube_cache_failures_total",
                                .help = "Lists and watches of a cache that failed."};

constexpr Backoff cache_backoff{.first = std::chrono::milliseconds(800),
                                .limit = std::chrono::seconds(30)};
constexpr std::chrono::minutes cache_backoff_reset(2);
/// A watch that ends sooner with no event has not worked.
constexpr std::chrono::seconds shortest_sound_watch(1);
/// After a failure the watch is kept short, so that even an idle one soon proves itself.
constexpr std::chrono::seconds trial_watch(3);

ObjectKey key_in(json::View metadata) {
  return {.name = metadata["name"].text(), .ns = metadata["namespace"].text()};
}

}  // namespace

struct CacheBase::Impl {
  Impl(const CacheBase& cache, Client api, const Resource& kind, ListOptions selection)
      : owner(&cache),
        client(std::move(api)),
        resource(kind),
        options(std::move(selection)),
        store([&cache](const void* object) -> const ObjectMeta& {
          return cache.metadata_of(object);
        }) {}

  [[nodiscard]] const Context& context() const { return client.context(); }

  Task<void> run() {
    publish_health();
    while (true) {
      auto step = version.empty() ? relist() : follow();
      const auto result = co_await std::move(step);
      if (result) continue;
      if (result.error().code == Code::cancelled) co_return result;
      DAVIT_CO_CHECK(co_await context().clock->sleep_for(note_failure(result.error())));
    }
  }

  Task<void> relist() {
    auto result = co_await load(options.page_size);
    // Pages that expire before the last is read would likely do so again.
    if (!result && result.error().code == Code::expired) result = co_await load(0);
    if (!result) list_error = result.error();
    co_return result;
  }

  Task<void> load(int page_size) {
    detail::Store::Entries listed;
    const std::function<Result<void>(json::View)> keep = [&](json::View item) {
      auto key = key_in(item["metadata"]);
      if (auto entry = entry_for(key, item)) listed[std::move(key)] = std::move(entry);
      return ok();
    };
    auto paged = options;
    paged.page_size = page_size;
    DAVIT_CO_TRY(version, co_await client.list(resource, std::move(paged), keep));

    synced = true;
    list_error.reset();
    store.replace(std::move(listed));
    publish_size();
    publish_health();
    became_synced.notify_all();
    co_return ok();
  }

  Task<void> follow() {
    std::optional<TimePoint> opened;
    bool delivered = false;
    Client::WatchHandlers handlers;
    handlers.on_open = [&] { opened = context().clock->now(); };
    handlers.on_event = [&](WatchEventType type, json::View object) {
      delivered = true;
      return apply(type, object);
    };
    auto watched = options;
    if (watch_error) watched.watch_timeout = trial_watch;
    auto result = co_await client.watch(resource, std::move(watched), version, std::move(handlers));

    if (result && !delivered && opened && context().clock->now() - *opened < shortest_sound_watch) {
      result = fail(Code::unavailable, "watch {}: the server closed it at once", resource.plural);
    }
    if (result) {
      note_watch_works();
    } else {
      note_watch_ended(result.error());
    }
    co_return result;
  }

  Result<void> apply(WatchEventType type, json::View object) {
    const auto metadata = object["metadata"];
    const auto event_version = metadata["resourceVersion"].as_string().value_or("");
    if (event_version.empty()) return fail(Code::bad_reply, "an event has no resource version");
    version = event_version;
    note_watch_works();
    if (type == WatchEventType::bookmark) return ok();

    const auto key = key_in(metadata);
    const auto size_before = store.entries().size();
    store.set(key, type == WatchEventType::deleted ? nullptr : decode_or_log(key, object));
    if (store.entries().size() != size_before) publish_size();
    return ok();
  }

  /// Shares what is already held, so that listing again neither doubles memory nor announces it.
  [[nodiscard]] Entry entry_for(const ObjectKey& key, json::View item) const {
    if (auto held = store.find(key)) {
      const auto& metadata = owner->metadata_of(held.get());
      if (item["metadata"]["resourceVersion"].as_string() == metadata.resource_version &&
          item["metadata"]["uid"].as_string() == metadata.uid) {
        return held;
      }
    }
    return decode_or_log(key, item);
  }

  [[nodiscard]] Entry decode_or_log(const ObjectKey& key, json::View object) const {
    auto entry = owner->decode(object);
    if (entry) return *std::move(entry);
    context().log->warning("leaving an unreadable object out of the cache",
                           {{"resource", resource.plural},
                            {"name", key.to_string()},
                            {"error", entry.error().message}});
    return nullptr;
  }

  void note_watch_works() {
    if (!watch_error) return;
    watch_error.reset();
    publish_health();
  }

  void note_watch_ended(const Error& error) {
    if (error.code == Code::cancelled) return;
    // A lost connection is worth one try from the same version, since a list costs far more.
    const bool resume = error.code == Code::throttled || error.code == Code::unreachable ||
                        (error.code == Code::unavailable && !watch_error);
    // An expired version says nothing against the watch: the next list puts it right.
    (error.code == Code::expired ? list_error : watch_error) = error;
    if (!resume) version.clear();
  }

  /// Gives the wait before the next attempt.
  Duration note_failure(const Error& error) {
    const auto now = context().clock->now();
    if (now - last_failure > cache_backoff_reset) failures = 0;
    last_failure = now;
    ++failures;

    context().metrics->count(cache_failures,
                             {{"resource", label}, {"result", to_string(error.code)}});
    const Logger::Fields fields = {{"resource", resource.plural}, {"error", error.message}};
    if (error.code == Code::expired || error.code == reported) {
      context().log->debug("the cache will try again", fields);
    } else {
      context().log->warning("the cache is out of date; trying again", fields);
      reported = error.code;
    }
    publish_health();
    return std::max(cache_backoff.delay(failures, *context().random),
                    error.retry_after.value_or(Duration::zero()));
  }

  [[nodiscard]] Result<void> health() const {
    if (list_error) return fail(*list_error);
    if (watch_error) return fail(*watch_error);
    if (!synced) return fail(Code::unavailable, "{} have not been listed yet", resource.plural);
    return ok();
  }

  void publish_health() {
    const bool healthy = health().has_value();
    context().metrics->set(cache_healthy, {{"resource", label}}, healthy ? 1 : 0);
    if (healthy && std::exchange(reported, std::nullopt)) {
      context().log->info("the cache has recovered", {{"resource", resource.plural}});
    }
  }

  void publish_size() const {
    context().metrics->set(cache_objects, {{"resource", label}},
                           static_cast<double>(store.entries().size()));
  }

  const CacheBase* owner;
  Client client;
  Resource resource;
  std::string label = detail::metric_label({.resource = resource});
  ListOptions options;
  detail::Store store;

  /// Where to resume watching; empty if a list must come first.
  std::string version;
  bool synced = false;
  Signal became_synced;
  /// Stands until a list succeeds.
  std::optional<Error> list_error;
  /// Stands until a watch has worked. A list does not show that, nor do a watch's headers.
  std::optional<Error> watch_error;
  /// The failure last warned of, so that an outage does not flood the log.
  std::optional<Code> reported;
  int failures = 0;
  TimePoint last_failure;
};

CacheBase::CacheBase(Client client, Resource resource, ListOptions options)
    : impl_(std::make_unique<Impl>(*this, std::move(client), resource, std::move(options))) {}

CacheBase::~CacheBase() = default;

Task<void> CacheBase::run() { return impl_->run(); }

Task<void> CacheBase::wait_until_synced() {
  while (!impl_->synced) DAVIT_CO_CHECK(co_await impl_->became_synced.wait());
  co_return ok();
}

bool CacheBase::synced() const { return impl_->synced; }
Result<void> CacheBase::health() const { return impl_->health(); }
std::size_t CacheBase::size() const { return impl_->store.entries().size(); }

CacheBase::Entry CacheBase::find_entry(const ObjectKey& key) const {
  return impl_->store.find(key);
}

std::vector<CacheBase::Entry> CacheBase::all_entries() const {
  std::vector<Entry> entries;
  entries.reserve(size());
  for (const auto& [key, entry] : impl_->store.entries()) entries.push_back(entry);
  return entries;
}

std::vector<CacheBase::Entry> CacheBase::indexed_entries(std::string_view index,
                                                         std::string_view value) const {
  return impl_->store.indexed(index, value);
}

void CacheBase::add_entry_index(std::string name,
                                std::function<std::vector<std::string>(const void*)> of) {
  impl_->store.add_index(std::move(name), std::move(of));
}

void CacheBase::on_entry_change(std::function<void(const void*, const void*)> handler) {
  impl_->store.on_change(std::move(handler));
}

}  // namespace davit::kube
