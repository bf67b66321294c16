// The replies of EC2 and STS.
#include <algorithm>

#include <davit/ec2/provider.hpp>

#include "provider_calls.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

constexpr std::string_view empty_account = R"(
@200 =GetCallerIdentity
<GetCallerIdentityResponse><GetCallerIdentityResult><Account>1</Account></GetCallerIdentityResult>
</GetCallerIdentityResponse>
@200 =DescribeInstances
<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>
@200 =DescribeAddresses
<DescribeAddressesResponse><addressesSet/></DescribeAddressesResponse>
@200 =DescribeVolumes
<DescribeVolumesResponse><volumeSet/></DescribeVolumesResponse>)";

class FixedCredentials final : public ec2::CredentialSource {
 public:
  Task<ec2::Credentials> fetch() override {
    ec2::Credentials credentials{.access_key_id = "key",
                                 .secret_access_key = Secret(std::string(client_password)),
                                 .session_token = Secret(std::string(client_token))};
    co_return credentials;
  }
};

bool ec2_told_of_absence(const ReplyScript& server) {
  const auto& [request, reply] = server.exchanges().back();
  if (reply.status != 200) {
    return reply.status / 100 == 4 && reply.body.contains("InvalidInstanceID.NotFound");
  }
  // XML may also come as UTF-16 or UTF-32.
  return reply.body.contains('\0') || (reply.body.contains("</DescribeInstancesResponse") &&
                                       reply.body.contains("<reservationSet"));
}

bool ec2_accepted_creation(const ReplyScript& server) {
  return std::ranges::any_of(server.replies_to("=RunInstances"), [](const http::Response& reply) {
    return reply.status == 200 && !reply.body.contains("terminated");
  });
}

}  // namespace

bool fuzz_ec2(std::string_view input) {
  Conversation talk(input, empty_account);
  const ec2::Config config{.region = "us-east-1",
                           .ec2 = {.url = "https://ec2.test"},
                           .sts = {.url = "https://sts.test"},
                           .cluster_id = "c",
                           .ip_families = ec2::IpFamilies::ipv4_then_ipv6};
  const auto provider = ec2::make_provider(talk.context(), config,
                                           std::make_shared<FixedCredentials>(), talk.factory());
  return call_provider(talk, *provider.value(),
                       {.instance_id = "i-0000000a",
                        .spec = {.name = "web",
                                 .image = "debian",
                                 .machine_type = "t3.small",
                                 .interfaces = {{.network = "private"}},
                                 .security_groups = {"web"},
                                 .extra_volumes = {{.name = "data", .size_gib = 1}}},
                        .told_of_absence = ec2_told_of_absence,
                        .accepted_creation = ec2_accepted_creation});
}

}  // namespace davit::fuzz
