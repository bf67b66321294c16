// Each form that coroutine-hazards.query must find, and the safe spellings that it must not.
// It is parsed and never built.

#include <coroutine>
#include <expected>
#include <functional>
#include <string>
#include <vector>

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

struct Spec {
  std::string name;
};

Task<int> create(Spec spec = Spec());
Task<int> create_all(std::vector<int> counts);
Task<int> call(std::function<void()> callback);
Task<std::string> describe(std::string name);
Task<std::expected<int, int>> attempt();

Task<int> hazards(std::string name, bool flag) {
  co_await create(Spec{.name = name});               // found
  co_await create({});                               // found
  co_await create();                                 // found
  co_await create_all({1, 2});                       // found
  const Spec spec{.name = co_await describe(name)};  // found
  co_await call([name] {});                          // found
  co_await describe(flag ? name : name);             // found
  int count = flag ? co_await create(spec) : 0;      // found
  count = ({ co_await create(spec); });              // found
  if (co_await create(spec)) ++count;                // found
  if (co_await create(spec) > 1) ++count;            // found
  while (co_await create(spec)) ++count;             // found
  for (; co_await create(spec);) ++count;            // found
  do ++count;                                        // found
  while (co_await create(spec));
  switch (co_await create(spec)) {}  // found
  co_await attempt();                // found
  if (flag) co_await attempt();      // found
  for (;;) co_await attempt();       // found
}

Task<int> safe_spellings(std::string name) {
  const Spec spec{.name = name};
  const auto callback = [name] {};
  co_await call(callback);
  co_await call([] {});
  co_await describe("literal");
  const auto result = co_await attempt();
  if (result) co_await create(spec);
  co_return co_await create(spec);
}
