// Serves the fake API until it is killed, and prints the provider's configuration for it.
#include <iostream>

#include <davit/core/blocking_runner.hpp>

#include "fake_api.hpp"

namespace {

davit::Task<void> serve(davit::Context context) {
  DAVIT_CO_TRY(const auto server, listen_as_fake_api(context));
  std::cout << fake_config(*server) << std::flush;
  co_return co_await server->run();
}

}  // namespace

int main() {
  davit::BlockingRunner runner;
  const auto ended = runner.run([&] { return serve(runner.context()); });
  if (!ended) std::cerr << ended.error() << '\n';
  return ended ? 0 : 1;
}
