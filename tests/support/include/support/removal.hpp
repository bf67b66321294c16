#pragma once

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/testing/event_loop.hpp>

namespace davit::testing {

/// An `owned::Save` for a test that keeps the record in memory.
inline Task<void> discard_record(owned::Record /*record*/) { co_return ok(); }

/// Removes the instance `name` and its parts as a new process with no record would. It waits out
/// the settle time, and answers `Pending` for any other wait.
inline Result<Removal> remove_by_mark(EventLoop& loop, const std::shared_ptr<Provider>& provider,
                                      const OwnerMark& mark, const std::string& name = "") {
  const Cloud cloud(loop.context(), provider);
  const owned::Engine engine(cloud);
  const auto driver =
      std::make_shared<InstanceDriver>(cloud, InstanceRequest{.spec = {.name = name}});
  for (owned::Record record{.mark = mark};;) {
    DAVIT_TRY(const auto progress, loop.run(engine.ensure_removed(driver, record, discard_record)));
    if (progress.done()) return Removed();
    if (progress.state != owned::Progress::State::settling) return Pending{progress.message};
    DAVIT_CHECK(loop.run(loop.clock().sleep_for(std::chrono::seconds(5))));
  }
}

}  // namespace davit::testing
