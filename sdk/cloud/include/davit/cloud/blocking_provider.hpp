#pragma once

#include <functional>
#include <map>
#include <memory>

#include <davit/cloud/provider.hpp>
#include <davit/core/context.hpp>

namespace davit {

/// Fails once the call has been given up, or a leader's deadline has passed. It has been asked when
/// a change begins: ask it again before each request that follows a wait or another request. Its
/// code is `unavailable`, since an earlier request may have taken effect.
using MayChange = std::function<Result<void>()>;

struct ThreadOptions {
  /// The most that run, those still in a call that was given up included.
  std::size_t threads = 16;
  /// A call that gets no thread in this time fails with `Code::unreachable`, and never runs.
  Duration queue_timeout = std::chrono::seconds(30);
  /// How long the destructor waits for calls. Any that remain keep their `BlockingProvider` alive.
  Duration shutdown_timeout = std::chrono::seconds(2);
};

/// A provider with no coroutines, which `Cloud` takes as it is. Each method has the contract of its
/// namesake in `Provider`, and runs on several threads at once. An exception counts as
/// `Code::internal`: the outcome is unknown. Nothing can interrupt a call, so give the vendor's SDK
/// a timeout. Use no `Context` here.
class BlockingProvider {
 public:
  virtual ~BlockingProvider() = default;

  virtual Result<Scope> scope() = 0;
  virtual Result<Lookup> find(const InstanceIdentifier& id) = 0;
  virtual Result<std::vector<InstanceStatus>> list(const InstanceFilter& filter) = 0;
  virtual Result<Creation> create(const InstanceSpec& spec, const OwnerMark& owner,
                                  const MayChange& may_change) = 0;
  virtual Result<void> destroy(const InstanceIdentifier& id, const MayChange& may_change) = 0;

  /// These three run on the event loop, so they must not block.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::set<SpecField> supported_fields() const { return {}; }
  [[nodiscard]] virtual ThreadOptions thread_options() const { return {}; }
};

namespace detail {

template <class T>
Task<T> result_after(Task<void> call, std::shared_ptr<std::optional<Result<T>>> slot) {
  auto ended = co_await std::move(call);
  if (!ended) co_return fail(ended.error());
  co_return std::move(**slot);  // NOLINT(bugprone-unchecked-optional-access): set on success
}

}  // namespace detail

/// Runs a `BlockingProvider` on a pool of threads, or in line if time is virtual. A task that is
/// cancelled ends at once, and its call goes on. Until such a `create` has returned, a search for
/// its mark fails, so that nobody concludes that it made nothing.
///
/// To add a capability, derive from both, and write each method with `read` or `change`.
class ThreadedProvider : public Provider {
 public:
  ThreadedProvider(Context context, std::shared_ptr<BlockingProvider> provider);
  ThreadedProvider(const ThreadedProvider&) = delete;
  ThreadedProvider& operator=(const ThreadedProvider&) = delete;
  ~ThreadedProvider() override;

  [[nodiscard]] std::string name() const override { return provider_->name(); }
  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return provider_->supported_fields();
  }
  Task<Scope> scope() override;
  Task<Lookup> find(InstanceIdentifier id) override;
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override;
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override;
  Task<void> destroy(InstanceIdentifier id) override;

 protected:
  /// Each runs `work`, which gives a `Result`, on a thread. It may outlive this object and the
  /// task, so it must capture by value, and never `this`.
  template <class Work>
  auto read(Work work) {
    return start_call(false, [work](const MayChange& /*unused*/) { return work(); });
  }
  /// `work` takes a `const MayChange&`.
  template <class Work>
  auto change(Work work) {
    return start_call(true, std::move(work));
  }

 private:
  struct Pool;

  template <class Work>
  auto start_call(bool is_change, Work work) {
    const auto slot = std::make_shared<std::optional<decltype(work(MayChange()))>>();
    const auto store = [slot, work](const MayChange& may_change) { *slot = work(may_change); };
    return detail::result_after(run_call(is_change, store), slot);
  }

  Task<void> run_call(bool is_change, std::function<void(const MayChange&)> work);
  Result<void> check_no_running_create(const OwnerMark& owner);

  Context context_;
  std::shared_ptr<BlockingProvider> provider_;
  ThreadOptions options_;
  std::shared_ptr<Pool> pool_;
  /// Each expires when its call returns.
  std::multimap<OwnerMark, std::weak_ptr<const void>> abandoned_creates_;
};

}  // namespace davit
