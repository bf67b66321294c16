// With no argument, a manager of $KUBECONFIG's cluster. With any, the `davit` command.
#include <csignal>
#include <iostream>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <davit/command/run.hpp>
#include <davit/core/concurrency.hpp>
#include <davit/core/prometheus.hpp>
#include <davit/core/version.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/fake/provider.hpp>
#include <davit/kube/config.hpp>
#include <davit/node/controllers.hpp>
#include <davit/openstack/provider.hpp>

#include "provider.hpp"
#include "sandbox.hpp"

namespace consumer {
namespace {

class OwnLogger final : public Logger {
 public:
  [[nodiscard]] bool enabled(LogLevel level) const override { return level >= LogLevel::info; }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    std::cerr << to_string(level) << ' ' << message;
    for (const auto& field : fields) std::cerr << ' ' << field.key << '=' << field.value;
    std::cerr << '\n';
  }
};

Result<void> run_manager() {
  boost::asio::io_context io;
  auto context = Context::system(io.get_executor());
  const auto metrics = std::make_shared<PrometheusMetrics>();
  context.metrics = metrics;
  context.log = std::make_shared<OwnLogger>();
  context.log->info("starting", {{"davit", version}});
  const auto environment = Environment::of_process();

  Registry registry;
  for (const auto& entry :
       {toy_entry(), ec2::provider_entry(), fake::provider_entry(), openstack::provider_entry()}) {
    DAVIT_CHECK(registry.add(entry));
  }
  DAVIT_TRY(const auto cloud, registry.open("toy", {.context = context, .environment = environment},
                                            {.request_timeout = 30s, .attempts = 2}));
  DAVIT_TRY(const auto config, kube::load_config({.environment = environment}));
  DAVIT_TRY(const auto client,
            kube::connect(context, config, {.rate_limit = {.per_second = 50, .burst = 100}}));

  runtime::Manager manager(client,
                           {.leader_election = runtime::LeaderElection{.lease_name = "consumer"}});
  const node::Options nodes{.sync_period = 1min, .deletion = {.enabled = false}};
  node::add_init_controller(manager, cloud, nodes);
  node::add_sync_controller(manager, cloud, nodes);
  node::add_lifecycle_controller(manager, cloud, nodes);
  add_sandbox_controller(manager, cloud);

  boost::asio::signal_set signals(io, SIGTERM);
  signals.async_wait([&](auto /*error*/, int /*signal*/) { manager.stop(); });
  Result<void> outcome;
  const auto job = spawn(context.executor, manager.run(), [&](Result<void> result) {
    outcome = std::move(result);
    io.stop();
  });
  io.run();
  std::cout << metrics->render();
  return outcome;
}

}  // namespace
}  // namespace consumer

int main(int argc, char** argv) {
  if (argc > 1) return davit::command::run(argc, argv, {consumer::toy_entry()});
  const auto outcome = consumer::run_manager();
  if (!outcome) std::cerr << outcome.error() << '\n';
  return outcome ? 0 : 1;
}
