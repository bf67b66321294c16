#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "subcommands.hpp"

namespace davit::command {
namespace {

struct FakeOpenStackSettings {
  std::string address = "127.0.0.1";
  std::size_t port = 0;
};

Task<void> serve_fake_openstack(Session& session, FakeOpenStackSettings settings) {
  const testing::FakeOpenStack fake(session.context);
  const http::ServerOptions options{.address = settings.address,
                                    .port = static_cast<int>(settings.port)};
  DAVIT_CO_TRY(const auto server, http::Server::listen(session.context, options, fake.handler()));
  const Signal interrupted;
  session.on_interrupt = [interrupted] { interrupted.notify_all(); };
  // All of it is YAML, so that it may be redirected to a file.
  session.out << "# A fake OpenStack is serving at " << server->url() << '\n'
              << fake.clouds_yaml(server->url()) << std::flush;
  co_return co_await run_first(interrupted.wait(), server->run());
}

}  // namespace

void declare_fake_openstack(const Flags& davit) {
  const auto settings = std::make_shared<FakeOpenStackSettings>();
  const auto flags = davit.subcommand(
      "fake-openstack", "Serve an OpenStack in memory for tests, and print its clouds.yaml",
      [settings](Session& session) { return serve_fake_openstack(session, *settings); });
  flags.text("--bind-address", "IP", settings->address, "Anyone who can reach it controls it");
  flags.count("--port", settings->port, "0 picks a free one", 0, 65535);
}

}  // namespace davit::command
