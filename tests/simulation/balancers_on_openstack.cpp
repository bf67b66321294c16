#include <davit/core/text.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "balancer_cloud.hpp"
#include "cloud_link.hpp"

namespace davit::simulation {
namespace {

using testing::FakeOpenStack;

CloudRequest classify_octavia(const http::Request& request) {
  using enum CloudRequest::Effect;
  const auto path = request.url.substr(FakeOpenStack::default_url.size());
  CloudRequest call{.description = request.method + " " + path};
  if (request.method == "GET" || path.starts_with("/identity")) return call;
  call.effect = request.method == "DELETE" ? deletes : updates;
  if (path.ends_with("/loadbalancers") || path.ends_with("/floatingips") ||
      path.ends_with("/security-groups")) {
    call.effect = creates;
  }
  return call;
}

/// Empty if it is null.
std::string text_of(const json::Object& item, std::string_view key) {
  const auto* text = item.at(key).if_string();
  return text != nullptr ? std::string(*text) : "";
}

/// From "words [davit:CLUSTER:OWNER]".
OwnerMark mark_at_end_of(std::string_view description) {
  const auto words = text::split(description, ':');
  if (words.size() != 3 || !description.ends_with(']')) return {};
  return {std::string(words[1]), std::string(words[2].substr(0, words[2].size() - 1))};
}

class OpenStackBalancers final : public BalancerCloud {
 public:
  explicit OpenStackBalancers(const Context& context)
      : BalancerCloud("openstack:///",
                      {.internal = "service.beta.kubernetes.io/openstack-internal-load-balancer",
                       .shared_id = "loadbalancer.openstack.org/load-balancer-id"},
                      context),
        clock_(context.clock),
        fake_(context),
        config_(fake_.config()) {
    const auto one_in = [&](unsigned count) { return context.random->next() % count == 0; };
    auto& keys = config_.load_balancer.keys;
    if (one_in(2)) keys["subnet-id"] = FakeOpenStack::private_subnet;
    if (one_in(2)) keys["create-monitor"] = "true";
    if (one_in(3)) keys["manage-security-groups"] = "true";
    if (one_in(5)) keys["provider-requires-serial-api-calls"] = "true";
    if (one_in(5)) keys["cascade-delete"] = "false";
    // If both denied a balancer, that would be taken for proof.
    if (one_in(2)) denier_ = FakeOpenStack::Service::network;
  }

  std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) override {
    const auto transport =
        make_cloud_transport(link, classify_octavia, std::bind_front(&FakeOpenStack::serve, fake_));
    const auto make_transport = [transport](const auto&... /*ignored*/) { return transport; };
    return openstack::make_provider(
               link->context, [this] { return config_; }, make_transport)
        .value();
  }
  void set_times(Duration change, Duration deletion) override {
    fake_.options().balancer_build_time = change;
    fake_.options().balancer_update_time = change / 4;
    fake_.options().balancer_delete_time = deletion;
  }
  void deny(bool denied) override {
    fake_.options().false_not_found.clear();
    if (denied) fake_.options().false_not_found.insert(denier_);
  }
  void hide(const std::string& id, Duration time) override { fake_.hide(id, clock_->after(time)); }

  std::string add_instance(const std::string& name) override { return fake_.add_server(name); }
  std::string address_of(const std::string& instance) override {
    for (const auto& port : fake_.items("ports")) {
      if (text_of(port, "device_id") != instance) continue;
      return text_of(port.at("fixed_ips").at(0).as_object(), "ip_address");
    }
    return {};
  }
  void erase_instance(const std::string& id) override { fake_.remove("loadbalancers", id); }

  void add_foreign_balancer(const std::string& service) override {
    const auto name = "kube_service_kubernetes_default_" + service;
    json::Object body;
    body["loadbalancer"] = {{"name", name}, {"vip_subnet_id", FakeOpenStack::private_subnet}};
    body["loadbalancer"].as_object()["tags"].emplace_array().emplace_back(name);
    fake_.call("POST", "/load-balancer/v2/lbaas/loadbalancers", body);
  }
  void remove_members(const std::string& balancer) override {
    for (const auto& pool : fake_.items("pools")) {
      if (balancer_of(pool) != balancer) continue;
      json::Object body;
      body["members"].emplace_array();
      fake_.call("PUT", "/load-balancer/v2/lbaas/pools/" + text_of(pool, "id") + "/members", body);
    }
  }

  std::vector<BalancerFacts> balancers() override {
    const auto addresses = fake_.items("floatingips");
    const auto listeners = fake_.items("listeners");
    std::map<std::string, std::set<std::string>> pools;
    for (const auto& member : fake_.items("members")) {
      pools[text_of(member, "pool_id")].insert(text_of(member, "address") + ":" +
                                               json::write(member.at("protocol_port")));
    }
    std::vector<BalancerFacts> all;
    for (const auto& one : fake_.items("loadbalancers")) {
      auto& facts = all.emplace_back(text_of(one, "id"), text_of(one, "vip_address"), true);
      for (const auto& address : addresses) {
        if (address.at("port_id") != one.at("vip_port_id")) continue;
        facts.address = text_of(address, "floating_ip_address");
        facts.internal = false;
      }
      for (const auto& listener : listeners) {
        if (balancer_of(listener) != facts.id) continue;
        facts.members[listener.at("protocol_port").to_number<int>()] =
            pools[text_of(listener, "default_pool_id")];
      }
    }
    return all;
  }

 private:
  static std::string balancer_of(const json::Object& child) {
    return text_of(child.at("loadbalancers").at(0).as_object(), "id");
  }

  std::vector<Asset> read_assets() override {
    std::vector<Asset> all;
    const auto add = [&](ResourceKind kind, const json::Object& item, const char* name) -> Asset& {
      return all.emplace_back(kind, text_of(item, "id"), text_of(item, name),
                              mark_at_end_of(text_of(item, "description")));
    };
    std::map<std::string, std::string> by_port;
    for (const auto& one : fake_.items("loadbalancers")) {
      auto& asset = add(ResourceKind::instance, one, "name");
      if (one.at("provisioning_status") == "PENDING_DELETE") asset.state = InstanceState::deleting;
      by_port[text_of(one, "vip_port_id")] = asset.id;
    }
    for (const auto& one : fake_.items("floatingips")) {
      add(ResourceKind::floating_ip, one, "floating_ip_address").attached_to =
          by_port[text_of(one, "port_id")];
    }
    for (const auto& one : fake_.items("security-groups")) {
      if (one.at("name") != "default") add(ResourceKind::other, one, "name");
    }
    return all;
  }

  std::shared_ptr<Clock> clock_;
  FakeOpenStack fake_;
  openstack::Config config_;
  FakeOpenStack::Service denier_ = FakeOpenStack::Service::load_balancer;
};

}  // namespace

std::unique_ptr<BalancerCloud> make_openstack_balancers(const Context& context) {
  return std::make_unique<OpenStackBalancers>(context);
}

}  // namespace davit::simulation
