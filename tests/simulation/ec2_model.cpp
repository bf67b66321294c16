#include <davit/testing/fake_ec2.hpp>

#include "cloud_link.hpp"

namespace davit::simulation {
namespace {

/// Of a parameter that needs no decoding.
std::string form_value(std::string_view form, std::string_view name) {
  const auto at = form.find(name);
  if (at == std::string_view::npos) return {};
  form.remove_prefix(form.find('=', at) + 1);
  return std::string(form.substr(0, form.find('&')));
}

CloudRequest classify_ec2(const http::Request& request) {
  using enum CloudRequest::Effect;
  static const std::map<std::string, std::pair<CloudRequest::Effect, std::string_view>> changes{
      {"AllocateAddress", {creates, ""}},      {"AssociateAddress", {updates, "InstanceId"}},
      {"CreateSecurityGroup", {creates, ""}},  {"DeleteSecurityGroup", {deletes, "GroupId"}},
      {"DeleteVolume", {deletes, "VolumeId"}}, {"ReleaseAddress", {deletes, "AllocationId"}},
      {"RunInstances", {creates, ""}},         {"TerminateInstances", {deletes, "InstanceId"}}};
  CloudRequest call{.description = form_value(request.body, "Action")};
  if (call.description.starts_with("Describe") || call.description.starts_with("Get")) return call;
  call.effect = updates;
  if (const auto found = changes.find(call.description); found != changes.end()) {
    const auto [effect, parameter] = found->second;
    call.effect = effect;
    if (!parameter.empty()) call.target = form_value(request.body, parameter);
    call.description += " " + call.target;
  }
  return call;
}

Asset asset_of(ResourceKind kind, const testing::fake_ec2::Resource& resource, std::string holder) {
  const auto name = resource.tags.find("Name");
  return {kind, resource.id, name != resource.tags.end() ? name->second : "",
          mark_in(resource.tags), std::move(holder)};
}

class Ec2Model final : public CloudModel {
 public:
  explicit Ec2Model(const Context& context)
      : CloudModel({.image = "linux",
                    .network = "subnet-0000000a",
                    .provider_id_prefix = "aws:///us-east-1b/",
                    .has_ports = false,
                    .always_has_volume = true},
                   context.clock),
        clock_(context.clock),
        fake_(context) {}

  std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) override {
    return fake_.provider(
        link->context,
        make_cloud_transport(link, classify_ec2, std::bind_front(&testing::FakeEc2::serve, fake_)));
  }

  std::unique_ptr<RouteModel> add_route_table() override { return make_route_model(fake_); }

  std::set<int> open_ports(const std::string& group) override {
    std::set<int> ports;
    for (const auto& rule : fake_.inventory().security_groups.at(group).rules) {
      if (rule.protocol == "tcp") ports.insert(rule.from_port);
    }
    return ports;
  }

  void set_times(Duration boot, Duration deletion) override {
    fake_.behaviour().boot_time = boot;
    fake_.behaviour().shutdown_time = deletion;
  }
  void deny(bool denied) override { fake_.behaviour().false_absence = denied; }

  void hide(const std::string& id, Duration time) override {
    const auto hide_in = [&](auto& all) {
      if (all.contains(id)) all.at(id).visible_at = clock_->after(time);
    };
    auto& held = fake_.inventory();
    hide_in(held.instances);
    hide_in(held.volumes);
    hide_in(held.addresses);
    hide_in(held.security_groups);
  }

  std::string add_instance(const std::string& name) override { return launch({{"Name", name}}); }

  std::string copy(const Asset& original, const std::string& name) override {
    auto& held = fake_.inventory();
    const bool is_volume = original.kind == ResourceKind::volume;
    auto tags = is_volume ? held.volumes.at(original.id).tags : held.instances.at(original.id).tags;
    tags["Name"] = name;
    if (!is_volume) return launch(std::move(tags));
    auto id = id_in(fake_.call("CreateVolume"), "<volumeId>");
    held.volumes.at(id).tags = std::move(tags);
    return id;
  }

  void set_power(const std::string& id, bool on) override {
    fake_.inventory().instances.at(id).state = on ? "running" : "stopped";
  }

  void erase_instance(const std::string& id) override {
    auto& instance = fake_.inventory().instances.at(id);
    instance.state = "shutting-down";
    instance.changes_at = clock_->now();
  }

 private:
  static std::string id_in(const std::string& reply, std::string_view tag) {
    const auto start = reply.find(tag) + tag.size();
    return reply.substr(start, reply.find('<', start) - start);
  }

  std::string launch(testing::fake_ec2::Tags tags) {
    const auto reply =
        fake_.call("RunInstances", {{"ImageId", "ami-0000000a"}, {"InstanceType", flavors[0]}});
    auto& instance = fake_.inventory().instances.at(id_in(reply, "<instanceId>"));
    instance.tags = std::move(tags);
    instance.state = "running";
    instance.changes_at = TimePoint::max();
    return instance.id;
  }

  std::vector<Asset> read_assets() override {
    static const std::map<std::string, InstanceState> states{
        {"pending", InstanceState::pending},
        {"running", InstanceState::running},
        {"shutting-down", InstanceState::deleting},
        {"stopped", InstanceState::stopped}};
    std::vector<Asset> all;
    const auto& held = fake_.inventory();
    for (const auto& [id, one] : held.instances) {
      if (one.state == "terminated") continue;
      auto& asset = all.emplace_back(asset_of(ResourceKind::instance, one, ""));
      asset.state = states.at(one.state);
      asset.flavor = one.type;
    }
    for (const auto& [id, one] : held.volumes) {
      all.push_back(asset_of(ResourceKind::volume, one, one.instance));
    }
    for (const auto& [id, one] : held.addresses) {
      all.push_back(asset_of(ResourceKind::floating_ip, one, one.instance));
    }
    for (const auto& [id, one] : held.security_groups) {
      all.push_back({ResourceKind::other, id, one.name, mark_in(one.tags)});
    }
    return all;
  }

  std::shared_ptr<Clock> clock_;
  testing::FakeEc2 fake_;
};

}  // namespace

std::unique_ptr<CloudModel> make_ec2_model(const Context& context) {
  return std::make_unique<Ec2Model>(context);
}

}  // namespace davit::simulation
