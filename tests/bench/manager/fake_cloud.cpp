#include <davit/testing/fake_openstack.hpp>

#include "clouds.hpp"
#include "kubelet.hpp"
#include "support/slow_cloud.hpp"

namespace davit::bench {
namespace {

class FakeCloud final : public TrialCloud {
 public:
  FakeCloud(testing::EventLoop& loop, std::size_t servers)
      : openstack_(loop.context()),
        server_(http::Server::listen(loop.context(), {}, openstack_.handler()).value()),
        serving_(loop.start(server_->run())) {
    for (std::size_t at = 0; at < servers; ++at) openstack_.add_server(node_name(at));
  }

  [[nodiscard]] std::string cloud_conf() const override {
    return openstack_.cloud_conf(server_->url());
  }

  [[nodiscard]] RequestCounts requests() const override {
    using Route = testing::FakeOpenStack::Route;
    return {.all = openstack_.requests(),
            .set_up = openstack_.requests(Route::login) + openstack_.requests(Route::discovery)};
  }

  void reset_counts() override { openstack_.reset_request_counts(); }
  void set_speed(bool slow) override { testing::set_speed(openstack_, slow); }

 private:
  testing::FakeOpenStack openstack_;
  std::unique_ptr<http::Server> server_;
  testing::EventLoop::Background serving_;
};

}  // namespace

std::unique_ptr<TrialCloud> make_fake_cloud(testing::EventLoop& loop, std::size_t servers) {
  return std::make_unique<FakeCloud>(loop, servers);
}

}  // namespace davit::bench
