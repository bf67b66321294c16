// Serves a fake OpenStack on loopback until it is killed, and prints its clouds.yaml.
#include <iostream>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include <davit/testing/fake_openstack.hpp>

int main() {
  boost::asio::io_context io;
  const auto context = davit::Context::system(io.get_executor());
  const davit::testing::FakeOpenStack fake(context);
  const auto server = davit::http::Server::listen(context, {}, fake.handler()).value();
  std::cout << fake.clouds_yaml(server->url()) << std::flush;
  boost::asio::co_spawn(io, server->run(), boost::asio::detached);
  io.run();
}
