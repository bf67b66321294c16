#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include <boost/asio/post.hpp>

#include <davit/cloud/blocking_provider.hpp>
#include <davit/core/detail/exception.hpp>
#include <davit/core/sync.hpp>

namespace davit {
namespace {

/// What a task shares with the thread that runs its work, under the pool's mutex.
struct ThreadedCall {
  std::function<void(const MayChange&)> work;
  /// Wakes the task. Null once that has ended, since its event loop may then be gone too.
  std::function<void()> wake;
  /// Only the task can tell whether the thread may go on. Empty while the thread waits for that.
  std::optional<Result<void>> permission = ok();
  std::optional<Result<void>> outcome;
};

Result<void> run_work(const std::function<void(const MayChange&)>& work, const MayChange& may) {
  try {
    DAVIT_CHECK(may());
    work([&] {
      auto allowed = may();
      // An earlier request of this call may have taken effect.
      if (!allowed) allowed.error().code = Code::unavailable;
      return allowed;
    });
    return ok();
  } catch (...) {
    return fail(detail::error_from(std::current_exception()));
  }
}

}  // namespace

struct ThreadedProvider::Pool : std::enable_shared_from_this<Pool> {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<std::shared_ptr<ThreadedCall>> queue;
  std::vector<std::thread> threads;
  std::size_t busy = 0;
  bool closed = false;

  /// Destroying the result withdraws the call, or abandons it if it has begun.
  std::shared_ptr<void> submit(const std::shared_ptr<ThreadedCall>& call, std::size_t limit) {
    const std::scoped_lock lock(mutex);
    if (threads.size() < limit && threads.size() <= busy + queue.size()) {
      threads.emplace_back(&Pool::serve, shared_from_this());
    }
    queue.push_back(call);
    changed.notify_all();
    return {nullptr, [pool = shared_from_this(), call](void* /*null*/) {
              const std::scoped_lock withdrawing(pool->mutex);
              call->wake = nullptr;
              pool->queue.remove(call);
              pool->changed.notify_all();
            }};
  }

  /// Whether no thread is left for it. One that is free may still be slow to start.
  [[nodiscard]] bool is_full_for(const std::shared_ptr<ThreadedCall>& call,
                                 std::size_t limit) const {
    const auto place = std::ranges::find(queue, call);
    const auto ahead = static_cast<std::size_t>(std::distance(queue.begin(), place));
    return place != queue.end() && busy + ahead >= limit;
  }

  void serve() {
    for (std::unique_lock lock(mutex);;) {
      changed.wait(lock, [this] { return closed || !queue.empty(); });
      if (closed) return;
      const auto call = queue.front();
      queue.pop_front();
      ++busy;
      lock.unlock();
      auto outcome = run_work(std::exchange(call->work, nullptr), [&] { return ask(*call); });
      lock.lock();
      --busy;
      call->outcome = std::move(outcome);
      if (call->wake) call->wake();
      changed.notify_all();
    }
  }

  Result<void> ask(ThreadedCall& call) {
    std::unique_lock lock(mutex);
    call.permission.reset();
    if (call.wake) call.wake();
    changed.wait(lock, [&] { return call.permission || !call.wake || closed; });
    if (call.permission && call.wake) return *call.permission;
    return fail(Code::unreachable, "not sent, since the call was given up");
  }
};

ThreadedProvider::ThreadedProvider(Context context, std::shared_ptr<BlockingProvider> provider)
    : context_(std::move(context)),
      provider_(std::move(provider)),
      options_(provider_ ? provider_->thread_options() : ThreadOptions()),
      pool_(std::make_shared<Pool>()) {
  if (!provider_ || options_.threads == 0) {
    throw std::invalid_argument("a blocking provider must not be null, and needs a thread");
  }
}

ThreadedProvider::~ThreadedProvider() {
  std::unique_lock lock(pool_->mutex);
  pool_->closed = true;
  pool_->changed.notify_all();
  const auto patience = std::min<Duration>(options_.shutdown_timeout, std::chrono::years(1));
  const bool idle = pool_->changed.wait_for(lock, patience, [this] { return pool_->busy == 0; });
  lock.unlock();
  for (auto& thread : pool_->threads) idle ? thread.join() : thread.detach();
}

Task<void> ThreadedProvider::run_call(bool is_change, std::function<void(const MayChange&)> work) {
  const MayChange may_go_on = [&] { return is_change ? context_.check_may_change() : ok(); };
  auto& clock = *context_.clock;
  if (clock.is_virtual()) co_return run_work(work, may_go_on);

  const Signal changed;
  const auto notify = [changed] { changed.notify_all(); };
  const auto wake = [executor = context_.executor, notify] { boost::asio::post(executor, notify); };
  const auto call = std::make_shared<ThreadedCall>(ThreadedCall{std::move(work), wake});
  const auto too_late = clock.after(options_.queue_timeout);
  const auto alarm = clock.call_at(too_late, notify);
  const auto submitted = pool_->submit(call, options_.threads);
  for (bool begun = false;;) {
    if (const auto woken = co_await changed.wait(); !woken) {
      co_return fail(Code::cancelled, "{}",
                     begun ? "the call is still running" : "no thread was free, so it never ran");
    }
    const std::scoped_lock lock(pool_->mutex);
    if (call->outcome) co_return *call->outcome;
    if (clock.now() >= too_late && pool_->is_full_for(call, options_.threads)) {
      co_return fail(Code::unreachable,
                     "not sent: all {} threads of provider '{}' were busy for {}", options_.threads,
                     name(), format_duration(options_.queue_timeout));
    }
    if (call->permission) continue;
    call->permission = may_go_on();
    begun = true;
    pool_->changed.notify_all();
  }
}

Result<void> ThreadedProvider::check_no_running_create(const OwnerMark& owner) {
  std::erase_if(abandoned_creates_, [](const auto& entry) { return entry.second.expired(); });
  if (!abandoned_creates_.contains(owner)) return ok();
  return fail(Code::unavailable, "a create for owner {} was given up, and is still running",
              owner.owner);
}

Task<Scope> ThreadedProvider::scope() {
  return read([provider = provider_] { return provider->scope(); });
}

Task<Lookup> ThreadedProvider::find(InstanceIdentifier id) {
  return read([provider = provider_, id] { return provider->find(id); });
}

Task<std::vector<InstanceStatus>> ThreadedProvider::list(InstanceFilter filter) {
  if (filter.owner) DAVIT_CO_CHECK(check_no_running_create(*filter.owner));
  co_return co_await read([provider = provider_, filter] { return provider->list(filter); });
}

Task<Creation> ThreadedProvider::create(InstanceSpec spec, OwnerMark owner) {
  DAVIT_CO_CHECK(check_no_running_create(owner));
  const auto mark = std::make_shared<const OwnerMark>(owner);
  auto creation = co_await change([provider = provider_, spec, mark](const MayChange& may_change) {
    return provider->create(spec, *mark, may_change);
  });
  if (!creation && creation.error().code == Code::cancelled) {
    abandoned_creates_.emplace(owner, mark);
  }
  co_return creation;
}

Task<void> ThreadedProvider::destroy(InstanceIdentifier id) {
  return change([provider = provider_, id](const MayChange& may_change) {
    return provider->destroy(id, may_change);
  });
}

}  // namespace davit
