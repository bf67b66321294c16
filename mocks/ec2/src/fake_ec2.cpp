#include <davit/core/text.hpp>

#include "account.hpp"

namespace davit::testing {
namespace fake_ec2 {
namespace {

constexpr const char* endpoint = "https://ec2.invalid/";

std::string get_caller_identity(Account& /*account*/, const Parameters& /*request*/) {
  return fmt::format(
      "<GetCallerIdentityResult><Account>{0}</Account><Arn>arn:aws:iam::{0}:user/davit</Arn>"
      "</GetCallerIdentityResult>",
      account_id);
}

std::string describe_images(Account& account, const Parameters& request) {
  const auto attribute = [](std::string_view name) -> Attribute {
    if (name == "image-id") return std::string(image_id);
    return name == "name" ? Attribute("linux") : std::nullopt;
  };
  std::vector<std::string> items;
  if (passes(request.filters(), {}, attribute)) {
    items.push_back(element("imageId", image_id) + element("name", "linux") +
                    element("rootDeviceName", root_device));
  }
  return page_of(account, request, "imagesSet", items);
}

std::string describe_vpcs(Account& account, const Parameters& request) {
  const Tags tags{{"Name", "main"}};
  const auto attribute = [](std::string_view name) {
    return name == "vpc-id" ? Attribute(vpc_id) : std::nullopt;
  };
  std::vector<std::string> items;
  if (passes(request.filters(), tags, attribute)) {
    items.push_back(element("vpcId", vpc_id) + element("isDefault", "true") + tag_set(tags));
  }
  return page_of(account, request, "vpcSet", items);
}

std::string describe_subnets(Account& account, const Parameters& request) {
  std::vector<std::string> items;
  for (const auto& subnet : subnets) {
    const Tags tags{{"Name", std::string(subnet.name)}};
    const auto attribute = [&](std::string_view name) {
      if (name == "subnet-id") return Attribute(subnet.id);
      return name == "vpc-id" ? Attribute(vpc_id) : std::nullopt;
    };
    if (!passes(request.filters(), tags, attribute)) continue;
    items.push_back(element("subnetId", subnet.id) + element("vpcId", vpc_id) +
                    element("availabilityZone", zone) +
                    element("cidrBlock", fmt::format("{}.0/24", subnet.prefix)) + tag_set(tags));
  }
  return page_of(account, request, "subnetSet", items);
}

Action* action_named(std::string_view name) {
  static const std::map<std::string_view, Action*> actions{
      {"AllocateAddress", allocate_address},
      {"AssociateAddress", associate_address},
      {"AuthorizeSecurityGroupEgress", authorize_rules},
      {"AuthorizeSecurityGroupIngress", authorize_rules},
      {"CreateRoute", create_route},
      {"CreateRouteTable", create_route_table},
      {"CreateSecurityGroup", create_security_group},
      {"CreateVolume", create_volume},
      {"DeleteRoute", delete_route},
      {"DeleteSecurityGroup", delete_security_group},
      {"DeleteVolume", delete_volume},
      {"DescribeAddresses", describe_addresses},
      {"DescribeImages", describe_images},
      {"DescribeInstances", describe_instances},
      {"DescribeNetworkInterfaces", describe_network_interfaces},
      {"DescribeRouteTables", describe_route_tables},
      {"DescribeSecurityGroups", describe_security_groups},
      {"DescribeSubnets", describe_subnets},
      {"DescribeVolumes", describe_volumes},
      {"DescribeVpcs", describe_vpcs},
      {"DisassociateAddress", disassociate_address},
      {"GetCallerIdentity", get_caller_identity},
      {"GetConsoleOutput", get_console_output},
      {"ModifyInstanceAttribute", modify_instance_attribute},
      {"RebootInstances", reboot_instances},
      {"ReleaseAddress", release_address},
      {"RevokeSecurityGroupEgress", revoke_rules},
      {"RevokeSecurityGroupIngress", revoke_rules},
      {"RunInstances", run_instances},
      {"StartInstances", start_instances},
      {"StopInstances", stop_instances},
      {"TerminateInstances", terminate_instances}};
  if (const auto found = actions.find(name); found != actions.end()) return found->second;
  throw Refusal("InvalidAction", fmt::format("The action {} is not valid", name));
}

class DirectTransport final : public http::Transport {
 public:
  explicit DirectTransport(FakeEc2 cloud) : cloud_(std::move(cloud)) {}
  Task<http::Response> send(http::Request request) override { co_return cloud_.serve(request); }

 private:
  FakeEc2 cloud_;
};

class FixedKeys final : public ec2::CredentialSource {
 public:
  Task<ec2::Credentials> fetch() override {
    co_return ec2::Credentials{.access_key_id = "FAKE", .secret_access_key = Secret("fake-key")};
  }
};

}  // namespace

std::string Account::new_id(std::string_view prefix) {
  constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
  return fmt::format("{}-{:017x}", prefix, ++serial * odd_multiplier);
}

Resource Account::new_resource(std::string_view prefix, Tags tags) {
  return {.id = new_id(prefix),
          .tags = std::move(tags),
          .created = clock->wall_now(),
          .visible_at = clock->after(behaviour.lag)};
}

bool passes_tag_filter(const Filter& filter, const Tags& tags) {
  return std::ranges::any_of(tags, [&](const auto& tag) {
    if (filter.name == "tag-key") return filter.passes(tag.first);
    return filter.name == "tag:" + tag.first && filter.passes(tag.second);
  });
}

std::string page_of(const Account& account, const Parameters& request, std::string_view set,
                    const std::vector<std::string>& items) {
  const auto number = [&](const char* name) {
    return text::parse_number<std::size_t>(request.get(name));
  };
  const auto first = number("NextToken").value_or(0);
  const auto size =
      std::min(number("MaxResults").value_or(items.size()), account.behaviour.page_size);
  const auto end = std::min(items.size(), first + size);
  auto xml = fmt::format("<{}>", set);
  for (auto at = first; at < end; ++at) xml += fmt::format("<item>{}</item>", items[at]);
  xml += fmt::format("</{}>", set);
  return end < items.size() ? xml + element("nextToken", std::to_string(end)) : xml;
}

}  // namespace fake_ec2

FakeEc2::FakeEc2(const Context& context)
    : account_(std::make_shared<fake_ec2::Account>(context.clock)) {
  config() = {.region = std::string(fake_ec2::region),
              .ec2 = {.url = fake_ec2::endpoint},
              .sts = {.url = fake_ec2::endpoint}};
  for (const auto* name : {"default", "web"}) {
    call("CreateSecurityGroup", {{"GroupName", name}, {"GroupDescription", name}});
  }
}

http::Response FakeEc2::serve(const http::Request& request) const {
  using fake_ec2::element;
  account_->advance();
  try {
    const fake_ec2::Parameters parameters(request.body);
    const auto action = parameters.require("Action");
    auto* elb = fake_ec2::elb_action_named(action);
    const auto contents = elb != nullptr ? fmt::format("<{0}Result>{1}</{0}Result>", action,
                                                       elb(*account_, parameters))
                                         : fake_ec2::action_named(action)(*account_, parameters);
    return {.body = fmt::format("<{0}Response>{1}</{0}Response>", action, contents)};
  } catch (const fake_ec2::Refusal& refusal) {
    return {.status = 400,
            .body = fmt::format("<Response><Errors><Error>{}{}</Error></Errors></Response>",
                                element("Code", refusal.code), element("Message", refusal.what()))};
  }
}

std::shared_ptr<http::Transport> FakeEc2::transport() const {
  return std::make_shared<fake_ec2::DirectTransport>(*this);
}

std::shared_ptr<Provider> FakeEc2::provider(Context context,
                                            std::shared_ptr<http::Transport> transport) const {
  if (!transport) transport = this->transport();
  const auto connect = [&](const Context& /*context*/, const http::TransportOptions& /*options*/) {
    return transport;
  };
  return ec2::make_provider(std::move(context), config(), std::make_shared<fake_ec2::FixedKeys>(),
                            connect)
      .value();
}

std::string FakeEc2::call(const std::string& action, http::Query parameters) const {
  parameters.emplace_back("Action", action);
  auto response = serve({.method = "POST", .body = http::encode_query(parameters)});
  if (response.status != 200) throw std::runtime_error(action + ": " + response.body);
  return std::move(response.body);
}

ec2::Config& FakeEc2::config() const { return account_->config; }
fake_ec2::Behaviour& FakeEc2::behaviour() const { return account_->behaviour; }

fake_ec2::Inventory& FakeEc2::inventory() const {
  account_->advance();
  return account_->inventory;
}

}  // namespace davit::testing
