#pragma once

#include <coroutine>
#include <functional>
#include <source_location>
#include <utility>

#include <gtest/gtest.h>

namespace davit::testing {

/// A test that spends its time waiting, so that many can take turns on one thread. It waits with
/// `co_yield condition;`, and runs outside the event loop, so it may make calls that block.
class Story {
 public:
  struct promise_type {
    Story get_return_object() { return Story(Handle::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { throw; }

    std::suspend_always yield_value(std::function<bool()> condition,
                                    std::source_location place = std::source_location::current()) {
      awaited = std::move(condition);
      awaited_at = place;
      return {};
    }

    std::function<bool()> awaited = [] { return true; };
    std::source_location awaited_at;
  };

  Story(Story&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Story& operator=(Story&&) = delete;
  ~Story() { end(); }

  [[nodiscard]] bool is_over() const { return !handle_ || handle_.done(); }

  /// Goes on for as long as what it waits for holds.
  void advance() try {
    while (!is_over() && handle_.promise().awaited()) handle_.resume();
  } catch (const std::exception& error) {
    give_up(error.what());
  }

  /// Fails it, at the place where it last waited.
  void give_up(const char* why) {
    const auto place = handle_.promise().awaited_at;
    ADD_FAILURE_AT(place.file_name(), static_cast<int>(place.line())) << why;
    end();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Story(Handle handle) : handle_(handle) {}

  void end() {
    if (handle_) std::exchange(handle_, {}).destroy();
  }

  Handle handle_;
};

}  // namespace davit::testing
