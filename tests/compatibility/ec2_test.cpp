#include <gmock/gmock.h>

#include <davit/core/detail/json.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/testing/matchers.hpp>

#include "moto.hpp"
#include "releases.hpp"
#include "support/balancer_owner.hpp"
#include "support/davit_program.hpp"

namespace davit::testing {
namespace {

/// What `davit instance create` leaves on EC2: marks and a client token that derive from the name.
class MarksOnEc2 : public ::testing::Test {
 protected:
  void instance(std::vector<std::string> words) {
    words.insert(words.begin(), {"instance", "--cloud-provider=ec2"});
    const auto result = run_to_end(davit_command(words, moto.environment()));
    EXPECT_EQ(result.exit_code, 0) << result.output;
  }

  void create_web() {
    instance({"create", "web", "--image=linux", "--flavor=m5.large", "--boot-volume=20",
              "--floating-ip=amazon"});
  }

  json::Object marks() {
    json::Object found;
    const auto note_tags = [&](std::string_view type, const auto& resource) {
      auto& tags = found[type].emplace_object();
      for (const auto tag : resource["tagSet"].items())
        tags[tag["key"].text()] = tag["value"].text();
    };
    const auto instances = moto.call("DescribeInstances", {{"Filter.1.Name", "instance-state-name"},
                                                           {"Filter.1.Value.1", "running"}});
    const auto web = instances.root()["reservationSet"]["item"]["instancesSet"]["item"];
    found["clientToken"] = web["clientToken"].text();
    note_tags("instance", web);
    const auto volumes = moto.call("DescribeVolumes");
    note_tags("volume", volumes.root()["volumeSet"]["item"]);
    const auto addresses = moto.call("DescribeAddresses");
    note_tags("elastic-ip", addresses.root()["addressesSet"]["item"]);
    return found;
  }

  /// The name and the tags of the load balancer and of its target group.
  json::Object balancer_marks() {
    json::Object found;
    const auto elb = [&](const std::string& action, const http::Query& parameters) {
      return moto.call(action, parameters, "elasticloadbalancing");
    };
    for (const std::string kind : {"LoadBalancer", "TargetGroup"}) {
      const auto listed = elb(fmt::format("Describe{}s", kind), {});
      const auto result = listed.root()[fmt::format("Describe{}sResult", kind).c_str()];
      const auto one = result[(kind + "s").c_str()]["member"];
      found[kind + "Name"] = one[(kind + "Name").c_str()].text();
      const auto arn = one[(kind + "Arn").c_str()].text();
      const auto tags = elb("DescribeTags", {{"ResourceArns.member.1", arn}});
      for (const auto tag :
           tags.root()["DescribeTagsResult"]["TagDescriptions"]["member"]["Tags"].items()) {
        found[kind + " " + tag["Key"].text()] = tag["Value"].text();
      }
    }
    return found;
  }

  static http::Query tagged(json::View sample, const std::string& type, http::Query parameters) {
    parameters.emplace_back("TagSpecification.1.ResourceType", type);
    int number = 0;
    for (const auto& [key, value] : sample[type].members()) {
      const auto prefix = fmt::format("TagSpecification.1.Tag.{}.", ++number);
      parameters.emplace_back(prefix + "Key", key);
      parameters.emplace_back(prefix + "Value", value.text());
    }
    return parameters;
  }

  Moto& moto = Moto::shared();
};

TEST_F(MarksOnEc2, ReleasedOnesAreAdoptedAndDeleted) {
  for (const auto& file : released("ec2.json")) {
    const auto document = sample_document(file);
    const auto sample = document.root();
    const auto before = moto.inventory();
    moto.call("RunInstances", tagged(sample, "instance",
                                     {{"ImageId", moto.image_id},
                                      {"InstanceType", "m5.large"},
                                      {"ClientToken", sample["clientToken"].text()},
                                      {"MinCount", "1"},
                                      {"MaxCount", "1"}}));
    moto.call("CreateVolume",
              tagged(sample, "volume", {{"Size", "20"}, {"AvailabilityZone", "us-east-1a"}}));
    moto.call("AllocateAddress", tagged(sample, "elastic-ip", {{"Domain", "vpc"}}));
    const auto planted = moto.inventory();

    create_web();
    EXPECT_EQ(moto.inventory(), planted);
    instance({"delete", "web"});
    EXPECT_EQ(moto.inventory(), before);
  }
}

TEST_F(MarksOnEc2, AReleasedCloudConfigStillNamesTheRegionAndTheCluster) {
  for (const auto& file : released("config/aws.conf")) {
    auto environment = moto.environment();
    environment.variables.erase("AWS_REGION");
    const auto created =
        run_to_end(davit_command({"instance", "create", "web", "--image=linux", "--flavor=m5.large",
                                  "--cloud-provider=aws", "--cloud-config", file, "-o", "json"},
                                 environment));
    EXPECT_THAT(created.output, ::testing::HasSubstr(R"("region": "us-east-1")"));
    EXPECT_FALSE(created.output.contains("unknown key")) << created.output;
    EXPECT_TRUE(marks().at("instance").as_object().contains("kubernetes.io/cluster/blue"));
    instance({"delete", "web"});
  }
}

// Or a create that is repeated across an upgrade would launch a second instance.
TEST_F(MarksOnEc2, TodaysSampleHasTheReleasedClientToken) {
  create_web();
  const auto today = marks();
  instance({"delete", "web"});
  save_sample("ec2.json", davit::detail::write_indented(today));
  for (const auto& file : released("ec2.json")) {
    const auto sample = sample_document(file);
    EXPECT_EQ(today.at("clientToken"), sample.root()["clientToken"].to_value());
  }
}

// A load balancer is found by these when its record is lost.
TEST_F(MarksOnEc2, TodaysLoadBalancerHasTheReleasedNamesAndTags) {
  const auto before = moto.inventory();
  RealTimeLoop loop;
  const auto provider =
      ec2::provider_entry().make({.context = loop.context(),
                                  .config_file = released("config/aws-load-balancers.conf").back(),
                                  .environment = moto.environment()});
  ASSERT_THAT(provider, IsOk());
  const InstanceSpec spec{.name = "node",
                          .image = "linux",
                          .machine_type = "m5.large",
                          .interfaces = {{.network = "main", .subnet = "front"}},
                          .security_groups = {"web"}};
  const auto created = loop.run((*provider)->create(spec, {"c1", "node"})).value();
  const auto node = std::get<InstanceStatus>(created).identifier();
  BalancerOwner owner(loop, *provider);
  owner.spec.members = {{"node", node}};
  for (const auto& [key, value] :
       http::Query{{"type", "nlb"}, {"internal", "true"}, {"subnets", "front"}}) {
    owner.spec.options["service.beta.kubernetes.io/aws-load-balancer-" + key] = value;
  }
  EXPECT_THAT(owner.build(), IsOk());
  auto today = balancer_marks();
  // Its last ten characters depend on the id of the VPC, which moto draws at random.
  auto& group_name = today.at("TargetGroupName").as_string();
  group_name.resize(group_name.size() - 10);
  EXPECT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(loop.run((*provider)->destroy(node)), IsOk());
  EXPECT_EQ(moto.inventory(), before);

  save_sample("ec2-load-balancer.json", davit::detail::write_indented(today));
  for (const auto& file : released("ec2-load-balancer.json")) {
    const auto sample = sample_document(file);
    for (const auto& [key, value] : sample.root().members()) {
      EXPECT_EQ(today[key], value.to_value()) << key;
    }
  }
}

}  // namespace
}  // namespace davit::testing
