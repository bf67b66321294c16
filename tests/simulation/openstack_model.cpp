#include <davit/core/text.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "cloud_link.hpp"

namespace davit::simulation {
namespace {

using testing::FakeOpenStack;

CloudRequest classify_openstack(const http::Request& request) {
  using enum CloudRequest::Effect;
  const auto path = request.url.substr(FakeOpenStack::default_url.size());
  CloudRequest call{.description = request.method + " " + path};
  if (request.method == "GET" || path.starts_with("/identity")) return call;
  call.effect = updates;
  if (path.contains("/security-group-rules")) return call;
  if (request.method == "POST") call.effect = creates;
  if (request.method == "DELETE") {
    call.effect = deletes;
    call.target = path.substr(path.rfind('/') + 1);
  } else if (path.contains("/floatingips")) {
    const auto body = json::Document::parse(request.body).value();
    call.target = body.root()["floatingip"]["port_id"].text();
  }
  return call;
}

// The marks are read here without the provider's help, as the manual describes them.
OwnerMark mark_on(const FakeOpenStack::Resource& resource) {
  const auto words = text::split(resource.description, ':');
  if (words.size() != 3 || words[0] != "davit") return mark_in(resource.metadata);
  return {.cluster = std::string(words[1]), .owner = std::string(words[2])};
}

InstanceState state_of(const FakeOpenStack::Resource& resource) {
  const auto& status = resource.status;
  if (resource.deleting) return InstanceState::deleting;
  if (status == "BUILD" || status == "creating" || status == "downloading") {
    return InstanceState::pending;
  }
  if (status == "ERROR") return InstanceState::failed;
  return status == "SHUTOFF" ? InstanceState::stopped : InstanceState::running;
}

class OpenStackModel final : public CloudModel {
 public:
  explicit OpenStackModel(const Context& context)
      : CloudModel({.image = "tiny", .network = "private", .provider_id_prefix = "openstack:///"},
                   context.clock),
        clock_(context.clock),
        random_(context.random),
        fake_(context) {
    for (const auto* flavor : flavors) fake_.add_flavor(fmt::format("id-of-{}", flavor), flavor);
    using enum FakeOpenStack::Service;
    const auto choice = context.random->next() % 6;
    if (choice < 3) deniers_ = {std::array{compute, network, volume}.at(choice)};
  }

  std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) override {
    const auto transport = make_cloud_transport(link, classify_openstack,
                                                std::bind_front(&FakeOpenStack::serve, fake_));
    return openstack::make_provider(
               link->context, [config = config_] { return config; },
               [transport](const Context& /*context*/, const http::TransportOptions& /*options*/) {
                 return transport;
               })
        .value();
  }

  std::unique_ptr<RouteModel> add_route_table() override {
    config_.router_id = router_id;
    return make_route_model(fake_, /*atomic=*/random_->next() % 2 == 0);
  }

  std::set<int> open_ports(const std::string& group) override {
    std::set<int> ports;
    for (const auto& rule : fake_.items("security-group-rules")) {
      if (rule.at("security_group_id") != group.c_str() || rule.at("protocol") != "tcp") continue;
      ports.insert(rule.at("port_range_min").to_number<int>());
    }
    return ports;
  }

  void set_times(Duration boot, Duration deletion) override {
    auto& options = fake_.options();
    options.boot_time = options.volume_build_time = boot;
    options.server_delete_time = options.volume_delete_time = deletion;
  }
  void deny(bool denied) override {
    fake_.options().false_not_found = denied ? deniers_ : std::set<FakeOpenStack::Service>();
  }
  void hide(const std::string& id, Duration time) override { fake_.hide(id, clock_->after(time)); }

  std::string add_instance(const std::string& name) override { return fake_.add_server(name); }
  std::string copy(const Asset& original, const std::string& name) override {
    return fake_.copy(original.kind == ResourceKind::volume ? "volumes" : "servers", original.id,
                      name);
  }
  void set_power(const std::string& id, bool on) override {
    fake_.set_status(id, on ? "ACTIVE" : "SHUTOFF");
  }
  void erase_instance(const std::string& id) override { fake_.remove_server(id); }

 private:
  std::vector<Asset> read_assets() override {
    static const std::map<std::string, ResourceKind> kinds{
        {"floatingips", ResourceKind::floating_ip},
        {"ports", ResourceKind::port},
        {"security-groups", ResourceKind::other},
        {"servers", ResourceKind::instance},
        {"volumes", ResourceKind::volume}};
    std::vector<Asset> all;
    for (const auto& one : fake_.resources()) {
      all.push_back({kinds.at(one.collection), one.id, one.name, mark_on(one), one.server,
                     state_of(one), one.flavor});
    }
    return all;
  }

  std::shared_ptr<Clock> clock_;
  std::shared_ptr<Random> random_;
  FakeOpenStack fake_;
  openstack::Config config_ = fake_.config();
  /// The services that take part in a spell of denial.
  std::set<FakeOpenStack::Service> deniers_{FakeOpenStack::Service::compute,
                                            FakeOpenStack::Service::network,
                                            FakeOpenStack::Service::volume};
};

}  // namespace

std::unique_ptr<CloudModel> make_openstack_model(const Context& context) {
  return std::make_unique<OpenStackModel>(context);
}

}  // namespace davit::simulation
