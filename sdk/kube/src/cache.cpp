#include <algorithm>

#include <davit/core/backoff.hpp>
#include <davit/core/sync.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/cache.hpp>

#include "channel.hpp"

namespace davit::kube {
namespace {

constexpr Metric cache_objects{.name = "davit_kube_cache_objects", .help = "Objects in a cache."};
constexpr Metric cache_healthy{.name = "davit_kube_cache_healthy",
                               .help = "1 while a cache is synced and its watch works."};
constexpr Metric cache_failures{.name = "davit_kube_cache_failures_total",
                                .help = "Lists and watches of a cache that failed."};

constexpr Backoff cache_backoff{.first = std::chrono::milliseconds(800),
                                .limit = std::chrono::seconds(30)};
constexpr Backoff short_watch_backoff{.first = std::chrono::milliseconds(200),
                                      .limit = std::chrono::seconds(5)};
constexpr std::chrono::minutes cache_backoff_reset(2);
/// A watch that ends sooner is not reopened without a pause.
constexpr std::chrono::milliseconds shortest_sound_watch(900);
/// After a watch that ended early the next is kept short, so that even an idle one soon proves
/// itself.
constexpr std::chrono::seconds trial_watch(3);
/// Bounds what a proxy that ends every watch early costs in lists.
constexpr std::chrono::minutes precautionary_list_period(5);

ObjectKey key_in(json::View metadata) {
  return {.name = metadata["name"].text(), .ns = metadata["namespace"].text()};
}

/// Versions that are no numbers cannot be compared.
bool is_older(std::string_view one, std::string_view other) {
  const auto first = text::parse_number<std::uint64_t>(one);
  const auto second = text::parse_number<std::uint64_t>(other);
  return first && second && *first < *second;
}

}  // namespace

struct CacheBase::Impl {
  using Unreadable = std::map<ObjectKey, UnreadableObject>;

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
    Unreadable refused;
    const std::function<Result<void>(json::View)> keep = [&](json::View item) {
      auto key = key_in(item["metadata"]);
      if (auto entry = entry_for(key, item, refused)) listed[std::move(key)] = std::move(entry);
      return ok();
    };
    auto paged = options;
    paged.page_size = page_size;
    DAVIT_CO_TRY(version, co_await client.list(resource, std::move(paged), keep));

    synced = true;
    listed_at = context().clock->now();
    interrupted = false;
    list_error.reset();
    unreadable = std::move(refused);
    announcing_list = true;
    store.replace(std::move(listed));
    announcing_list = false;
    publish_size();
    publish_health();
    became_synced.notify_all();
    co_return ok();
  }

  Task<void> follow() {
    auto& clock = *context().clock;
    auto opened = clock.now();
    bool delivered = false;
    Client::WatchHandlers handlers;
    handlers.on_open = [&] { opened = clock.now(); };
    handlers.on_event = [&](WatchEventType type, json::View object) {
      delivered = true;
      return apply(type, object);
    };
    auto watched = options;
    const auto timeout = watch_error || ended_early
                             ? trial_watch
                             : detail::watch_timeout(options, *context().random);
    watched.watch_timeout = timeout;
    auto result = co_await client.watch(resource, std::move(watched), version, std::move(handlers));

    const auto lasted = clock.now() - opened;
    ended_early = lasted < timeout - std::chrono::seconds(1);
    interrupted = interrupted || ended_early || lasted > timeout + trial_watch;
    if (result && lasted < shortest_sound_watch) {
      if (delivered) co_return co_await pause_after_short_watch();
      result = fail(Code::unavailable, "watch {}: the server closed it at once", resource.plural);
    }
    if (result && !delivered) result = co_await check_version();
    if (result) {
      short_watches = 0;
      note_watch_works();
      if (interrupted && clock.now() - listed_at >= precautionary_list_period) version.clear();
    } else {
      note_watch_ended(result.error());
    }
    co_return result;
  }

  /// The first resumes at once: the server also ends a watch that lags in a burst of changes.
  Task<void> pause_after_short_watch() {
    if (short_watches++ == 0) co_return ok();
    co_return co_await context().clock->sleep_for(
        short_watch_backoff.delay(short_watches - 1, *context().random));
  }

  /// After a restore of etcd, a watch from a version in the future is accepted and stays silent.
  Task<void> check_version() {
    const auto list = detail::collection_call(detail::Verb::list, resource, options);
    DAVIT_CO_TRY(const auto latest, co_await latest_version(detail::Channel::of(client), list));
    co_return check_not_behind(latest);
  }

  [[nodiscard]] Result<void> check_not_behind(std::string_view servers_version) const {
    if (!is_older(servers_version, version)) return ok();
    context().log->warning("the API server has gone back in time, as after a restore of etcd",
                           {{"resource", resource.plural}});
    return fail(Code::expired, "watch {}: the server has gone back from version {} to {}",
                resource.plural, version, servers_version);
  }

  Result<void> apply(WatchEventType type, json::View object) {
    const auto metadata = object["metadata"];
    const auto event_version = metadata["resourceVersion"].as_string().value_or("");
    if (event_version.empty()) return fail(Code::bad_reply, "an event has no resource version");
    if (type == WatchEventType::bookmark) DAVIT_CHECK(check_not_behind(event_version));
    version = event_version;
    note_watch_works();
    if (type == WatchEventType::bookmark) return ok();

    const auto key = key_in(metadata);
    const auto size_before = owner.size();
    unreadable.erase(key);
    store.set(key, type == WatchEventType::deleted ? nullptr : entry_for(key, object, unreadable));
    if (owner.size() != size_before) publish_size();
    return ok();
  }

  /// What is already held, if `object` is the same or cannot be decoded. So listing again neither
  /// doubles memory nor announces it, and an unreadable object does not pass for a deleted one.
  [[nodiscard]] Entry entry_for(const ObjectKey& key, json::View object,
                                Unreadable& refused) const {
    auto held = store.find(key);
    if (held && object["metadata"]["uid"].text() != store.metadata(held).uid) held = nullptr;
    auto entry = owner.decode(object);
    if (entry) return held && is_same(held, *entry) ? held : *std::move(entry);

    auto bad = UnreadableObject::of(resource, object, entry.error());
    context().log->warning(
        "an object cannot be read",
        {{"resource", resource.plural}, {"name", key.to_string()}, {"error", bad.error.message}});
    refused.insert_or_assign(key, std::move(bad));
    return held;
  }

  /// The version alone cannot tell, since a restored etcd gives its numbers out again.
  [[nodiscard]] bool is_same(const Entry& one, const Entry& other) const {
    return store.metadata(one).resource_version == store.metadata(other).resource_version &&
           owner.json_of(one) == owner.json_of(other);
  }

  void note_watch_works() {
    if (!watch_error) return;
    watch_error.reset();
    publish_health();
  }

  void note_watch_ended(const Error& error) {
    if (error.code == Code::cancelled) return;
    // An expired version says nothing against the watch: the next list puts it right.
    (error.code == Code::expired ? list_error : watch_error) = error;
    // A server that was lost may be back with a restored etcd. If its versions have caught up with
    // ours, nothing would show that to a watch.
    if (error.code != Code::throttled) version.clear();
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
    context().metrics->set(cache_objects, {{"resource", label}}, static_cast<double>(owner.size()));
  }

  const CacheBase& owner;
  detail::Store& store;
  Client client;
  Resource resource;
  ListOptions options;
  std::string label = detail::metric_label({.resource = resource});
  Unreadable unreadable;

  /// Where to resume watching; empty if a list must come first.
  std::string version;
  bool started = false;
  bool synced = false;
  Signal became_synced;
  /// Stands until a list succeeds.
  std::optional<Error> list_error;
  /// Stands until a watch has worked. A list does not show that, nor do a watch's headers.
  std::optional<Error> watch_error;
  /// The failure last warned of, so that an outage does not flood the log.
  std::optional<Code> reported;
  bool announcing_list = false;
  bool ended_early = false;
  /// Since the last list, a watch has not ended on time. The server may have been restored then,
  /// and once its versions have caught up with ours, only a list shows that.
  bool interrupted = false;
  TimePoint listed_at;
  int short_watches = 0;
  int failures = 0;
  TimePoint last_failure;
};

CacheBase::CacheBase(Client client, Resource resource, ListOptions options, detail::Store store)
    : store_(std::move(store)),
      impl_(
          std::make_unique<Impl>(*this, store_, std::move(client), resource, std::move(options))) {}

CacheBase::~CacheBase() = default;

Task<void> CacheBase::run() {
  impl_->started = true;
  return impl_->run();
}

Task<void> CacheBase::wait_until_synced() {
  while (impl_->version.empty()) DAVIT_CO_CHECK(co_await impl_->became_synced.wait());
  co_return ok();
}

bool CacheBase::started() const { return impl_->started; }
const Resource& CacheBase::resource() const { return impl_->resource; }
bool CacheBase::announcing_list() const { return impl_->announcing_list; }
bool CacheBase::synced() const { return impl_->synced; }
Result<void> CacheBase::health() const { return impl_->health(); }

const std::map<ObjectKey, UnreadableObject>& CacheBase::unreadable() const {
  return impl_->unreadable;
}

}  // namespace davit::kube
