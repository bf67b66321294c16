#pragma once

#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/testing/event_loop.hpp>

namespace davit::testing {

/// A program that keeps one load balancer, as the controller does.
struct BalancerOwner {
  BalancerOwner(EventLoop& event_loop, std::shared_ptr<Provider> used)
      : loop(event_loop), provider(std::move(used)), cloud(loop.context(), provider) {}

  /// Forgets all but what was saved.
  void restart() {
    cloud = Cloud(loop.context(), provider);
    record = stored;
  }

  /// One call of the engine.
  Task<owned::Progress> call(bool removing = false) {
    const auto driver = std::make_shared<LoadBalancerDriver>(cloud, spec);
    const owned::Engine engine(cloud, {.dry_run = dry_run});
    const auto save = std::bind_front(&BalancerOwner::store, this);
    auto task = removing ? engine.ensure_removed(driver, record, save)
                         : engine.ensure(driver, record, save);
    auto progress = co_await std::move(task);
    warnings.clear();
    for (const auto& one : driver->warnings()) warnings.push_back(one.reason + ": " + one.message);
    if (const auto& status = driver->status()) {
      spec.published = {status->address ? status->address->to_string() : status->hostname};
    }
    co_return progress;
  }
  Result<owned::Progress> advance(bool removing = false) { return loop.run(call(removing)); }

  /// Calls it until nothing is under way or an error is not transient, for at most 30 minutes.
  Result<owned::Progress> converge(bool removing = false) {
    for (const auto end = loop.elapsed() + std::chrono::minutes(30); loop.elapsed() < end;) {
      auto progress = advance(removing);
      if (progress ? !progress->retry_after : !is_transient(progress.error().code)) return progress;
      const auto pause = progress ? progress->retry_after : std::nullopt;
      DAVIT_CHECK(loop.run(loop.clock().sleep_for(pause.value_or(std::chrono::seconds(1)))));
    }
    return fail(Code::deadline_exceeded, "it does not come to rest");
  }
  /// `converge`, which must end as done.
  Result<void> build(bool removing = false) {
    DAVIT_TRY(const auto progress, converge(removing));
    return progress.done() ? ok() : fail(Code::failed_precondition, "{}", progress.message);
  }
  Result<void> remove() { return build(true); }

  Task<void> store(owned::Record newest) {
    stored = std::move(newest);
    co_return ok();
  }

  EventLoop& loop;
  std::shared_ptr<Provider> provider;
  Cloud cloud;
  LoadBalancerSpec spec{.cluster_name = "kubernetes",
                        .namespace_name = "shop",
                        .name = "web",
                        .uid = "0f3c2a10-5b7e-4d21-9c44-7e1a2b3c4d5e",
                        .ports = {{.port = 80, .member_port = 30080, .name = "http"}}};
  owned::Record record{.mark = {.cluster = "c1", .owner = "web"}};
  owned::Record stored = record;
  bool dry_run = false;
  /// Of the last call.
  std::vector<std::string> warnings;
};

}  // namespace davit::testing
