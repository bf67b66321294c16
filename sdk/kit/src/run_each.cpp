#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>
#include <davit/kit/run_each.hpp>

namespace davit::kit {
namespace {

Task<void> run_in_turn(Clock& clock, Semaphore turns, Duration timeout, Task<void> task,
                       Result<void>& result) {
  DAVIT_CO_TRY(const auto turn, co_await turns.acquire());
  result = co_await with_deadline(clock, timeout, std::move(task));
  co_return !result && result.error().code == Code::cancelled ? result : ok();
}

}  // namespace

Task<std::vector<Result<void>>> run_each(Clock& clock, std::vector<Task<void>> tasks,
                                         RunEachOptions options) {
  const Semaphore turns(std::max<std::size_t>(options.at_once, 1));
  std::vector<Result<void>> results(tasks.size());
  std::vector<Task<void>> queued;
  queued.reserve(tasks.size());
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    queued.push_back(run_in_turn(clock, turns, options.timeout, std::move(tasks[at]), results[at]));
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(queued)));
  co_return results;
}

}  // namespace davit::kit
