#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include <davit/core/backoff.hpp>
#include <davit/core/context.hpp>
#include <davit/core/sync.hpp>
#include <davit/kube/object.hpp>

namespace davit::runtime {

/// Keys that need work, in order of arrival. A key is queued at most once and is never with two
/// workers: one added while it is being worked on comes again afterwards.
class WorkQueue {
 public:
  WorkQueue(Context context, Backoff backoff) : context_(std::move(context)), backoff_(backoff) {}
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;

  void add(const kube::ObjectKey& key) {
    auto& entry = entries_[key];
    if (std::exchange(entry.wanted, true) || entry.taken) return;
    ready_.push_back(key);
    became_ready_.notify_all();
  }

  /// Of several delays the earliest wins, and taking the key ends them all.
  void add_after(const kube::ObjectKey& key, Duration delay) {
    auto& entry = entries_[key];
    const auto due = context_.clock->after(delay);
    if (entry.alarm && entry.due <= due) return;
    entry.due = due;
    entry.alarm = context_.clock->call_at(due, [this, key] { add(key); });
  }

  /// Waits for a key. Report its outcome with `succeeded` or `failed`.
  Task<kube::ObjectKey> take() {
    while (ready_.empty()) DAVIT_CO_CHECK(co_await became_ready_.wait());
    auto key = std::move(ready_.front());
    ready_.pop_front();
    auto& entry = entries_[key];
    entry = {.taken = true, .failures = entry.failures};
    co_return key;
  }

  void succeeded(const kube::ObjectKey& key) {
    entries_[key].failures = 0;
    release(key);
  }

  /// The key comes again after its back-off, or after `at_least` if that is longer.
  void failed(const kube::ObjectKey& key, Duration at_least = Duration::zero()) {
    add_after(key, std::max(at_least, backoff_.delay(++entries_[key].failures, *context_.random)));
    release(key);
  }

  /// Keys that are ready to be taken.
  [[nodiscard]] std::size_t size() const { return ready_.size(); }

 private:
  struct Entry {
    bool wanted = false;
    bool taken = false;
    int failures = 0;
    TimePoint due;
    std::unique_ptr<Alarm> alarm;
  };

  void release(const kube::ObjectKey& key) {
    auto& entry = entries_[key];
    entry.taken = false;
    if (std::exchange(entry.wanted, false)) return add(key);
    if (!entry.alarm) entries_.erase(key);
  }

  Context context_;
  Backoff backoff_;
  std::map<kube::ObjectKey, Entry> entries_;
  std::deque<kube::ObjectKey> ready_;
  Signal became_ready_;
};

}  // namespace davit::runtime
