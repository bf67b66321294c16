// own_manager PROVIDER CLOUD_CONFIG: initializes and labels the Nodes of $KUBECONFIG's cluster.
#include <csignal>
#include <iostream>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/fake/provider.hpp>
#include <davit/kube/config.hpp>
#include <davit/node/controllers.hpp>
#include <davit/openstack/provider.hpp>

#include "state_labeler.hpp"

namespace example {

Result<void> run(const char* provider, const char* cloud_config) {
  boost::asio::io_context io;
  auto context = Context::system(io.get_executor());
  context.log = make_stream_logger(std::cerr, context.clock, LogLevel::info, LogFormat::text);
  const auto environment = Environment::of_process();

  Registry registry;
  DAVIT_CHECK(registry.add(openstack::provider_entry()));
  DAVIT_CHECK(registry.add(fake::provider_entry()));
  const ProviderSettings settings{
      .context = context, .config_file = cloud_config, .environment = environment};
  DAVIT_TRY(const auto cloud, registry.open(provider, settings));
  DAVIT_TRY(const auto config, kube::load_config({.environment = environment}));
  DAVIT_TRY(const auto client, kube::connect(context, config));

  runtime::Manager manager(client);
  node::add_init_controller(manager, cloud);
  add_state_labeler(manager, cloud);

  boost::asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&](auto /*error*/, int /*signal*/) { manager.stop(); });
  Result<void> outcome;
  const auto job = spawn(context.executor, manager.run(), [&](Result<void> result) {
    outcome = std::move(result);
    io.stop();
  });
  io.run();
  return outcome;
}

}  // namespace example

int main(int argc, char** argv) {
  const auto outcome = example::run(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
  if (!outcome) std::cerr << outcome.error().message << '\n';
  return outcome ? 0 : 1;
}
