#include "embedder.hpp"

#include <davit/cloud/owned/engine.hpp>
#include <davit/core/concurrency.hpp>

namespace davit::simulation {
namespace {

/// `row` is the process's copy of the store.
Task<void> write_row(Link& link, Store& store, Store& row, std::string record) {
  auto& world = *link.world;
  const Duration longest = world.strikes(faults::store_lag) ? request_timeout : 20ms;
  DAVIT_CO_CHECK(co_await world.clock().sleep_for(world.between(1ms, longest)));
  Result<void> result;
  if (world.strikes(faults::store_error)) {
    result = fail(Code::unavailable, "the store is down");
  } else if (store.version != row.version) {
    result = fail(Code::conflict, "the row has changed");
  } else {
    world.journal.note(link.who, "stores {}", record);
    store.record = std::move(record);
    store.record_written = world.now();
    row.version = ++store.version;
    link.risk_crash();
    if (world.strikes(faults::store_lost_reply)) result = fail(Code::unavailable, "no reply");
  }
  link.risk_freeze();
  DAVIT_CO_CHECK(co_await link.await_reply(world.between(1ms, 20ms)));
  co_return result;
}

/// One call of the engine. Gives the time until the next.
Task<Duration> advance(Link& link, Embedder& embedder, const Cloud& cloud,
                       const owned::Engine& engine) {
  constexpr Duration sync_period = 20s;
  auto row = embedder.store;
  if (row.record.empty()) co_return 1h;
  DAVIT_CO_TRY(const auto document, json::Document::parse(row.record));
  DAVIT_CO_TRY(auto record, owned::Record::from_json(document.root()));
  const owned::Save save = [&](const owned::Record& newest) {
    return write_row(link, embedder.store, row, json::write(newest.to_json()));
  };
  const auto driver = std::make_shared<InstanceDriver>(cloud, embedder.request);
  auto call = row.wanted ? engine.ensure(driver, record, save)
                         : engine.ensure_removed(driver, record, save);
  const auto progress = co_await std::move(call);
  if (!progress && progress.error().code == Code::cancelled) co_return fail(progress.error());
  const auto* instance = record.find("instance");
  embedder.on_result(row, progress, instance != nullptr ? instance->id : "");
  DAVIT_CO_CHECK(progress);
  if (!row.wanted && progress->done()) {
    DAVIT_CO_CHECK(co_await write_row(link, embedder.store, row, ""));
  }
  co_return progress->retry_after.value_or(sync_period);
}

Task<void> keep_advancing(Link& link, Embedder& embedder, const Cloud& cloud,
                          const owned::Engine& engine) {
  const Backoff backoff{.first = 1s, .limit = 8s};
  for (int failures = 0;;) {
    auto wait = co_await advance(link, embedder, cloud, engine);
    failures = wait ? 0 : failures + 1;
    if (!wait) {
      if (wait.error().code == Code::cancelled) co_return fail(wait.error());
      wait = wait.error().retry_after.value_or(backoff.delay(failures, *link.context.random));
    }
    DAVIT_CO_CHECK(co_await link.context.clock->sleep_for(*wait));
  }
}

}  // namespace

Task<void> run_embedder(std::shared_ptr<Link> link, Embedder& embedder) {
  const Cloud cloud(link->context, link->world->cloud->connect(link),
                    {.request_timeout = request_timeout, .settle_time = patience});
  const owned::Engine engine(cloud, {.poll_period = 3s, .missing_period = 4s});
  co_return co_await run_first(keep_advancing(*link, embedder, cloud, engine), engine.sweep());
}

}  // namespace davit::simulation
