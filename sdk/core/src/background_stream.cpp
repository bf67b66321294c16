#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <sstream>
#include <thread>

#include <unistd.h>

#include <davit/core/detail/background_stream.hpp>

namespace davit::detail {
namespace {

/// Shared with the thread, which may be stuck in a write and so outlive the stream.
class WriteQueue {
 public:
  /// False if there is no room.
  bool push(std::string text) {
    std::unique_lock lock(mutex_);
    const bool was_idle = texts_.empty();
    if (!was_idle && bytes_ + text.size() > most_bytes) return false;
    bytes_ += text.size();
    texts_.push_back(std::move(text));
    changed_.notify_all();
    // While the reader keeps up, text stays in order with other output, and survives a crash.
    if (was_idle) wait_until_written(lock, std::chrono::milliseconds(20));
    return true;
  }

  void close() {
    std::unique_lock lock(mutex_);
    wait_until_written(lock, std::chrono::seconds(1));
    closed_ = true;
    changed_.notify_all();
  }

  void write_until_closed(int descriptor) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return closed_ || !texts_.empty(); });
      if (closed_) return;
      auto& text = texts_.front();
      lock.unlock();
      const auto written = ::write(descriptor, text.data(), text.size());
      lock.lock();
      if (written <= 0) {
        changed_.wait_for(lock, retry_delay, [this] { return closed_; });
        continue;
      }
      bytes_ -= static_cast<std::size_t>(written);
      text.erase(0, static_cast<std::size_t>(written));
      if (text.empty()) texts_.pop_front();
      changed_.notify_all();
    }
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  static constexpr std::chrono::milliseconds retry_delay{100};

  void wait_until_written(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds limit) {
    changed_.wait_for(lock, limit, [this] { return texts_.empty(); });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> texts_;
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

class QueueingBuffer final : public std::stringbuf {
 public:
  explicit QueueingBuffer(int descriptor) {
    // The thread takes no signal: SIGPIPE would end the process, and the others are not for it.
    sigset_t all{};
    sigset_t before{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread([queue = queue_, descriptor] { queue->write_until_closed(descriptor); }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  ~QueueingBuffer() override {
    QueueingBuffer::sync();
    queue_->close();
  }

 private:
  int sync() override {
    auto text = str();
    str("");
    return text.empty() || queue_->push(std::move(text)) ? 0 : -1;
  }

  std::shared_ptr<WriteQueue> queue_ = std::make_shared<WriteQueue>();
};

}  // namespace

BackgroundStream::BackgroundStream(int descriptor)
    : std::ostream(nullptr), buffer_(std::make_unique<QueueingBuffer>(descriptor)) {
  rdbuf(buffer_.get());
}

}  // namespace davit::detail
