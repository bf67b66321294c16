// Each form that discarded-result.query must find, and those that it must not. No compiler warns of
// them. It is parsed and never built.

#include <coroutine>
#include <expected>
#include <tuple>

template <class T>
struct Task {
  struct promise_type {
    Task get_return_object();
    std::suspend_always initial_suspend();
    std::suspend_always final_suspend() noexcept;
    void return_value(T value);
    void unhandled_exception();
  };
  bool await_ready();
  void await_suspend(std::coroutine_handle<> waiter);
  T await_resume();
};

Task<std::expected<int, int>> attempt();

Task<int> discards(bool flag) {
  co_await attempt();            // found
  if (flag) co_await attempt();  // found
  for (;;) co_await attempt();   // found
}

Task<int> uses() {
  std::ignore = co_await attempt();
  if (co_await attempt()) co_return 1;
  const auto result = co_await attempt();
  co_return *result;
}
