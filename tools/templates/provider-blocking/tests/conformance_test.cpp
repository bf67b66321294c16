#include <gtest/gtest.h>

#include <davit/testing/conformance.hpp>

#include "../provider.hpp"

namespace {

struct CutOffClient : vendor::Client {
  using Client::Client;

  std::unique_lock<std::mutex> connect() override {
    throw vendor::Error(vendor::Error::cannot_connect, "the connection was refused");
  }
};

struct LossyClient : vendor::Client {
  using Client::Client;

  vendor::Server create_server(vendor::Server server) override {
    Client::create_server(std::move(server));
    throw vendor::Error(vendor::Error::timed_out, "no reply came");
  }
};

template <class Client>
davit::testing::ConformanceSubject::Factory with() {
  const auto client = std::make_shared<Client>("test-servers");
  return [client](const davit::Context& context) { return make_provider(context, client); };
}

TEST(Provider, Conforms) {
  davit::testing::expect_conformance({
      .make = with<vendor::Client>(),
      .spec = {.image = "any", .machine_type = "small"},
      .real_time = true,  // On virtual time, no thread is used.
      .capabilities = provider_entry().capabilities,
      .outages = {with<CutOffClient>()},
      .patience = std::chrono::seconds(10),
      .provider_ids = {{"acme:///s7", "s7"}},
      .lost_reply = with<LossyClient>(),
      .long_list = 30,
  });
}

}  // namespace
