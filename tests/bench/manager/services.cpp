#include "services.hpp"

#include <algorithm>
#include <stdexcept>

#include <davit/kube/api.hpp>
#include <davit/kube/cache.hpp>
#include <davit/kube/node.hpp>
#include <davit/kube/service.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "kubelet.hpp"

namespace davit::bench {
namespace {

using namespace std::chrono_literals;
using testing::FakeOpenStack;

class ServiceTrial {
 public:
  explicit ServiceTrial(std::size_t services) : count_(services) {
    auto& options = cloud_.options();
    options.request_latency = 50ms;
    options.balancer_build_time = 5s;
    options.balancer_update_time = 1s;
    for (std::size_t at = 0; at < nodes; ++at) add_node(node_name(at));
    for (std::size_t at = 0; at < services; ++at) {
      const kube::Service service{.metadata = {.name = fmt::format("web-{}", at), .ns = "default"},
                                  .spec = {.type = "LoadBalancer", .ports = {{.port = 80}}}};
      loop_.run(kube::Api<kube::Service>(client_).create(service)).value();
    }
  }

  ServiceMeasurement run(const Contender& contender) {
    const auto settings = fmt::format("[LoadBalancer]\nsubnet-id={}\nfloating-network-id={}\n",
                                      FakeOpenStack::private_subnet, FakeOpenStack::public_network);
    const auto options =
        contender.against(bed_, cloud_.cloud_conf(server_->url()) + settings, files_);
    const auto start = loop_.elapsed();
    std::optional<testing::Process> manager(std::in_place, options);
    while (!is_ready()) {
      if (manager->exit_code() || loop_.elapsed() - start > 1min + 10s * count_) {
        throw std::runtime_error("the trial has stalled\n" + manager->output());
      }
      idle_for(20ms);
    }
    ServiceMeasurement measured{.seconds = in_seconds(loop_.elapsed() - start)};
    measured.cloud_requests = requests_until_silence();

    manager.reset();
    cloud_.reset_request_counts();
    manager.emplace(options);
    measured.restart_requests = requests_until_silence();
    measured.restart_writes = static_cast<double>(cloud_.writes());
    if (manager->exit_code() || !is_ready() || cloud_.items("members").size() != nodes * count_) {
      throw std::runtime_error("the balancers are not as they should be\n" + manager->output());
    }
    return measured;
  }

 private:
  static constexpr std::size_t nodes = 3;

  void add_node(const std::string& name) {
    const auto id = cloud_.add_server(name);
    const auto port = cloud_.items("ports").back();
    const std::string address(port.at("fixed_ips").at(0).at("ip_address").as_string());
    const kube::Node node{
        .metadata = {.name = name},
        .spec = {.provider_id = "openstack:///" + id},
        .status = {.addresses = {{"InternalIP", address}}, .readiness = kube::Readiness::ready}};
    loop_.run(kube::Api<kube::Node>(client_).create(node)).value();
  }

  [[nodiscard]] bool is_ready() const {
    const auto is_published = [](const auto& service) {
      return !service->status.load_balancer.ingress.empty();
    };
    if (std::cmp_less(std::ranges::count_if(services_.list(), is_published), count_)) return false;
    const auto is_active = [](const FakeOpenStack::Resource& one) {
      return one.status == "ACTIVE" &&
             (one.collection == "loadbalancers" || one.collection == "floatingips");
    };
    return std::cmp_equal(std::ranges::count_if(cloud_.resources(), is_active), 2 * count_);
  }

  double requests_until_silence() {
    std::size_t seen = 0;
    do {
      seen = cloud_.requests();
      idle_for(5s);
    } while (cloud_.requests() != seen);
    return static_cast<double>(seen);
  }

  void idle_for(Duration span) { loop_.run(loop_.clock().sleep_for(span)).value(); }

  std::size_t count_;
  testing::RealTimeLoop loop_;
  testing::TempDir files_;
  testing::KubeBed bed_;
  kube::Client client_ = bed_.client(loop_.context());
  kube::Cache<kube::Service> services_{client_};
  FakeOpenStack cloud_{loop_.context()};
  std::unique_ptr<http::Server> server_ =
      http::Server::listen(loop_.context(), {}, cloud_.handler()).value();
  testing::EventLoop::Background serving_ = loop_.start(server_->run());
  testing::EventLoop::Background watching_ = loop_.start(services_.run());
};

}  // namespace

ServiceMeasurement balance_services(const Contender& contender, std::size_t services) {
  return ServiceTrial(services).run(contender);
}

}  // namespace davit::bench
