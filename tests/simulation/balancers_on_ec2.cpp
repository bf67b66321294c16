#include <davit/testing/fake_ec2.hpp>

#include "balancer_cloud.hpp"
#include "cloud_link.hpp"

namespace davit::simulation {
namespace {

CloudRequest classify_elb(const http::Request& request) {
  using enum CloudRequest::Effect;
  const auto start = request.body.find('=') + 1;
  const auto action = request.body.substr(start, request.body.find('&') - start);
  if (action.starts_with("Describe") || action.starts_with("Get")) return {reads, "", action};
  if (action.starts_with("Create") && action != "CreateListener") return {creates, "", action};
  return {action.starts_with("Delete") ? deletes : updates, "", action};
}

class Ec2Balancers final : public BalancerCloud {
 public:
  explicit Ec2Balancers(const Context& context)
      : BalancerCloud("aws:///us-east-1b/",
                      {.required = {{"service.beta.kubernetes.io/aws-load-balancer-type", "nlb"}}},
                      context),
        clock_(context.clock),
        fake_(context) {
    fake_.config().cluster_id = "kubernetes";
    auto& table = fake_.inventory().route_tables["main"] = {{.id = "main"}};
    table.subnets = {"main"};
    table.routes["0.0.0.0/0"] = "igw-1";
  }

  std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) override {
    return fake_.provider(
        link->context,
        make_cloud_transport(link, classify_elb, std::bind_front(&testing::FakeEc2::serve, fake_)));
  }
  void set_times(Duration change, Duration /*deletion*/) override {
    fake_.behaviour().balancer_time = change;
  }
  void deny(bool denied) override { fake_.behaviour().false_absence = denied; }
  void hide(const std::string& id, Duration time) override {
    const auto hide_in = [&](auto& all) {
      if (all.contains(id)) all.at(id).visible_at = clock_->after(time);
    };
    hide_in(fake_.inventory().load_balancers);
    hide_in(fake_.inventory().target_groups);
    hide_in(fake_.inventory().security_groups);
  }

  std::string add_instance(const std::string& /*name*/) override {
    fake_.call("RunInstances", {{"ImageId", "ami-0000000a"}, {"SecurityGroup.1", "web"}});
    auto& instance = fake_.inventory().instances.rbegin()->second;
    instance.tags = {{"kubernetes.io/cluster/kubernetes", "owned"}};
    return instance.id;
  }
  std::string address_of(const std::string& instance) override {
    return fake_.inventory().instances.at(instance).interfaces.at(0).address;
  }
  void erase_instance(const std::string& id) override {
    fake_.inventory().load_balancers.erase(id);
  }

  void add_foreign_balancer(const std::string& service) override {
    fake_.call("CreateLoadBalancer", {{"Name", "foreign"},
                                      {"SubnetMappings.member.1.SubnetId", "subnet-0000000a"},
                                      {"Tags.member.1.Key", "kubernetes.io/service-name"},
                                      {"Tags.member.1.Value", "default/" + service}});
  }
  void remove_members(const std::string& balancer) override {
    auto& held = fake_.inventory();
    for (const auto& [port, listener] : held.load_balancers.at(balancer).listeners) {
      held.target_groups.at(listener.target_group).targets.clear();
    }
  }

  std::vector<BalancerFacts> balancers() override {
    const auto& held = fake_.inventory();
    std::vector<BalancerFacts> all;
    for (const auto& [id, one] : held.load_balancers) {
      auto& facts = all.emplace_back(
          id, fmt::format("{}-{}.elb.invalid", one.name, id.substr(id.rfind('/') + 1)));
      for (const auto& [port, listener] : one.listeners) {
        const auto& group = held.target_groups.at(listener.target_group);
        auto& members = facts.members[port];
        for (const auto& target : group.targets) {
          members.insert(address_of(target) + ":" + group.settings.at("Port"));
        }
      }
    }
    return all;
  }

 private:
  std::vector<Asset> read_assets() override {
    const auto& held = fake_.inventory();
    std::vector<Asset> all;
    std::map<std::string, std::string> users;
    for (const auto& [id, one] : held.load_balancers) {
      all.push_back({ResourceKind::instance, id, one.name, mark_in(one.tags)});
      for (const auto& [port, listener] : one.listeners) users[listener.target_group] = id;
    }
    for (const auto& [id, one] : held.target_groups) {
      all.push_back({ResourceKind::port, id, one.name, mark_in(one.tags), users[id]});
    }
    for (const auto& [id, one] : held.security_groups) {
      if (one.name == "default" || one.name == "web") continue;
      all.push_back({ResourceKind::other, id, one.name, mark_in(one.tags)});
    }
    return all;
  }

  std::shared_ptr<Clock> clock_;
  testing::FakeEc2 fake_;
};

}  // namespace

std::unique_ptr<BalancerCloud> make_ec2_balancers(const Context& context) {
  return std::make_unique<Ec2Balancers>(context);
}

}  // namespace davit::simulation
