#pragma once

#include <deque>
#include <map>
#include <memory>

#include <davit/core/backoff.hpp>
#include <davit/core/context.hpp>
#include <davit/core/sync.hpp>
#include <davit/kube/object.hpp>

// For `Controller`. Not part of the stable API.
namespace davit::runtime {

/// Keys that need work, in order of arrival. A key is queued at most once and is never with two
/// workers: one added while it is being worked on comes again afterwards.
class WorkQueue {
 public:
  WorkQueue(Context context, Backoff backoff);
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue() = default;

  void add(const kube::ObjectKey& key);
  /// Of several delays the earliest wins, and taking the key ends them all.
  void add_after(const kube::ObjectKey& key, Duration delay);

  /// Waits for a key. Report its outcome with `succeeded` or `failed`.
  Task<kube::ObjectKey> take();
  void succeeded(const kube::ObjectKey& key);
  /// The key comes again after its back-off, or after `at_least` if that is longer.
  void failed(const kube::ObjectKey& key, Duration at_least = Duration::zero());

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

  void release(const kube::ObjectKey& key);

  Context context_;
  Backoff backoff_;
  std::map<kube::ObjectKey, Entry> entries_;
  std::deque<kube::ObjectKey> ready_;
  Signal became_ready_;
};

}  // namespace davit::runtime
