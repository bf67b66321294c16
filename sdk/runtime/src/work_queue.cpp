#include <algorithm>

#include <davit/runtime/detail/work_queue.hpp>

namespace davit::runtime {

WorkQueue::WorkQueue(Context context, Backoff backoff)
    : context_(std::move(context)), backoff_(backoff) {}

void WorkQueue::add(const kube::ObjectKey& key) {
  auto& entry = entries_[key];
  if (std::exchange(entry.wanted, true) || entry.taken) return;
  ready_.push_back(key);
  became_ready_.notify_all();
}

void WorkQueue::add_after(const kube::ObjectKey& key, Duration delay) {
  auto& entry = entries_[key];
  const auto due = context_.clock->after(delay);
  if (entry.alarm && entry.due <= due) return;
  entry.due = due;
  entry.alarm = context_.clock->call_at(due, [this, key] { add(key); });
}

Task<kube::ObjectKey> WorkQueue::take() {
  while (ready_.empty()) DAVIT_CO_CHECK(co_await became_ready_.wait());
  auto key = std::move(ready_.front());
  ready_.pop_front();
  auto& entry = entries_[key];
  entry.wanted = false;
  entry.taken = true;
  entry.alarm.reset();
  co_return key;
}

void WorkQueue::succeeded(const kube::ObjectKey& key) {
  entries_[key].failures = 0;
  release(key);
}

void WorkQueue::failed(const kube::ObjectKey& key, Duration at_least) {
  add_after(key, std::max(at_least, backoff_.delay(++entries_[key].failures, *context_.random)));
  release(key);
}

void WorkQueue::release(const kube::ObjectKey& key) {
  auto& entry = entries_[key];
  entry.taken = false;
  if (std::exchange(entry.wanted, false)) {
    add(key);
  } else if (!entry.alarm) {
    entries_.erase(key);
  }
}

}  // namespace davit::runtime
