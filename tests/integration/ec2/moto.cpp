#include "moto.hpp"

#include <algorithm>
#include <stdexcept>

#include <davit/core/file.hpp>

namespace davit::testing {
namespace {

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

ProcessOptions moto_command() {
  const auto directory = Environment::of_process().get("DAVIT_MOTO_BIN");
  if (directory.empty()) {
    throw std::runtime_error(
        "DAVIT_MOTO_BIN is not set: run `tests/beds/moto-up.sh install DIR` and set it to "
        "DIR/tools/bin");
  }
  return {
      .command = {directory + "/moto_server", "-H", "127.0.0.1", "-p", "0"},
      .environment = {
          {{"PATH", directory}, {"AWS_EC2_METADATA_DISABLED", "true"}, {"PYTHONUNBUFFERED", "1"}}}};
}

std::string text_between(const std::string& text, std::string_view before, std::string_view after) {
  const auto start = text.find(before);
  if (start == std::string::npos)
    throw std::runtime_error(fmt::format("no {} in {}", before, text));
  const auto rest = text.substr(start + before.size());
  return rest.substr(0, rest.find(after));
}

}  // namespace

Moto& Moto::shared() {
  static Moto moto;
  return moto;
}

Moto::Moto()
    : transport_(must(http::make_transport(loop_.context(), {}))), server_(moto_command()) {
  if (!server_.wait_for_output("Press CTRL+C")) throw std::runtime_error(server_.output());
  url_ = text_between(server_.output(), "Running on ", "\n");
  seed();
}

void Moto::seed() {
  const auto named = [](const std::string& type, const std::string& name, http::Query parameters) {
    parameters.insert(parameters.end(), {{"TagSpecification.1.ResourceType", type},
                                         {"TagSpecification.1.Tag.1.Key", "Name"},
                                         {"TagSpecification.1.Tag.1.Value", name}});
    return parameters;
  };
  image_id = call("RegisterImage", {{"Name", "linux"}}).root()["imageId"].text();
  const auto vpc = call("CreateVpc", named("vpc", "main", {{"CidrBlock", "10.7.0.0/16"}}))
                       .root()["vpc"]["vpcId"]
                       .text();
  for (const auto& [name, range] : http::Query{{"front", "10.7.2.0/24"}, {"back", "10.7.1.0/24"}}) {
    call("CreateSubnet",
         named("subnet", name,
               {{"VpcId", vpc}, {"CidrBlock", range}, {"AvailabilityZone", "us-east-1b"}}));
  }
  call("CreateSecurityGroup", {{"VpcId", vpc}, {"GroupName", "web"}, {"GroupDescription", "web"}});

  const auto policy = text_between(must(read_file(source_path("docs/ec2.md"))), "```json", "```");
  call("CreateUser", {{"UserName", "davit"}}, "iam");
  call("PutUserPolicy",
       {{"UserName", "davit"}, {"PolicyName", "davit"}, {"PolicyDocument", policy}}, "iam");
  call("CreateRole", {{"RoleName", "davit"}, {"AssumeRolePolicyDocument", R"({
          "Version": "2012-10-17",
          "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole",
                         "Principal": {"AWS": "arn:aws:iam::123456789012:user/davit"}}]})"}},
       "iam");
  call("PutRolePolicy",
       {{"RoleName", "davit"}, {"PolicyName", "davit"}, {"PolicyDocument", policy}}, "iam");
  call("PutUserPolicy", {{"UserName", "davit"}, {"PolicyName", "assume"}, {"PolicyDocument", R"({
          "Version": "2012-10-17",
          "Statement": [{"Effect": "Allow", "Resource": "*", "Action": "sts:AssumeRole"}]})"}},
       "iam");
  const auto reply = call("CreateAccessKey", {{"UserName", "davit"}}, "iam");
  const auto key = reply.root()["CreateAccessKeyResult"]["AccessKey"];
  environment_.variables = {{"AWS_REGION", "us-east-1"},
                            {"AWS_ENDPOINT_URL", url_},
                            {"AWS_EC2_METADATA_DISABLED", "true"},
                            {"AWS_ACCESS_KEY_ID", key["AccessKeyId"].text()},
                            {"AWS_SECRET_ACCESS_KEY", key["SecretAccessKey"].text()}};
}

std::string Moto::post(const std::string& path, std::string body, const std::string& service) {
  http::Request request{.method = "POST", .url = url_ + path, .body = std::move(body)};
  if (!service.empty()) {
    // moto routes by this header.
    request.headers.set("Authorization",
                        fmt::format("AWS4-HMAC-SHA256 Credential=admin/20300101/us-east-1/{}/"
                                    "aws4_request, SignedHeaders=host, Signature=0",
                                    service));
    request.headers.set("Content-Type", "application/x-www-form-urlencoded");
  }
  auto response = must(loop_.run(transport_->send(std::move(request))));
  if (response.status != 200) throw std::runtime_error("moto: " + response.body);
  return std::move(response.body);
}

void Moto::skip_checks(std::string count) { post("/moto-api/reset-auth", std::move(count), ""); }

ec2::xml::Document Moto::call(const std::string& action, http::Query parameters,
                              const std::string& service) {
  parameters.emplace_back("Action", action);
  const std::map<std::string, std::string> versions{
      {"ec2", "2016-11-15"}, {"elasticloadbalancing", "2015-12-01"}, {"iam", "2010-05-08"}};
  parameters.emplace_back("Version", versions.at(service));
  skip_checks("inf");
  const auto body = post("/", http::encode_query(parameters), service);
  skip_checks("0");
  return must(ec2::xml::Document::parse(body));
}

std::vector<std::string> Moto::inventory() {
  std::vector<std::string> ids;
  const auto instances = call("DescribeInstances");
  for (const auto reservation : instances.root()["reservationSet"].items()) {
    for (const auto item : reservation["instancesSet"].items()) {
      if (item["instanceState"]["name"].text() == "terminated") continue;
      ids.push_back(item["instanceId"].text());
    }
  }
  const auto addresses = call("DescribeAddresses");
  for (const auto item : addresses.root()["addressesSet"].items()) {
    ids.push_back(item["allocationId"].text());
  }
  const auto groups = call("DescribeSecurityGroups");
  for (const auto item : groups.root()["securityGroupInfo"].items()) {
    ids.push_back(item["groupId"].text());
  }
  const auto volumes = call("DescribeVolumes");
  for (const auto item : volumes.root()["volumeSet"].items())
    ids.push_back(item["volumeId"].text());
  for (const std::string noun : {"LoadBalancer", "TargetGroup"}) {
    const auto reply = call("Describe" + noun + "s", {}, "elasticloadbalancing");
    const auto result = reply.root()[("Describe" + noun + "sResult").c_str()];
    for (const auto item : result[(noun + "s").c_str()].items()) {
      ids.push_back(item[(noun + "Arn").c_str()].text());
    }
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace davit::testing
