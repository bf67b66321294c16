#include <davit/testing/api_server.hpp>

#include "contract/contract.hpp"

namespace davit::kube {
namespace {

class InMemoryServer final : public ContractServer {
 public:
  InMemoryServer() { server_.install(Widget::resource); }

  testing::EventLoop& loop() override { return simulation_; }
  Client client() override { return server_.client(); }
  void forget_history() override { server_.compact(); }

 private:
  testing::Simulation simulation_;
  testing::ApiServer server_{simulation_.context()};
};

}  // namespace

std::unique_ptr<ContractServer> make_contract_server() {
  return std::make_unique<InMemoryServer>();
}

}  // namespace davit::kube
