#include "contract.hpp"

namespace davit::testing {
namespace {

TEST_F(OpenStackContract, LoginsVersionsAndErrorsHaveEachServicesForm) {
  EXPECT_EQ(log_in("wrong").outcome(), "401 error");
  EXPECT_EQ(shown("compute/", {"id", "min_version", "version"}), "v2.1 2.1 2.93");
  EXPECT_EQ(outcome("GET", "network/"), "200");
  EXPECT_EQ(outcome("GET", "image/"), "300");

  for (const auto* method : {"GET", "DELETE"}) {
    EXPECT_EQ(outcome(method, "compute/servers/$nothing"), "404 itemNotFound");
    EXPECT_EQ(outcome(method, "volumev3/volumes/$nothing"), "404 itemNotFound");
    EXPECT_EQ(outcome(method, "network/v2.0/ports/$nothing"), "404 PortNotFound");
    EXPECT_EQ(outcome(method, "network/v2.0/floatingips/$nothing"), "404 FloatingIPNotFound");
    EXPECT_EQ(outcome(method, "network/v2.0/security-groups/$nothing"),
              "404 SecurityGroupNotFound");
    EXPECT_EQ(outcome(method, "network/v2.0/security-group-rules/$nothing"),
              "404 SecurityGroupRuleNotFound");
  }
  for (const auto* path : {"image/v2/images/$nothing", "compute/nope"}) {
    const auto reply = get(path);
    EXPECT_EQ(show(reply.document.root(), {"code", "title"}), "404 Not Found Not Found");
  }
  EXPECT_EQ(outcome("GET", "compute/servers?marker=$nothing"), "400 badRequest");
  EXPECT_EQ(outcome("GET", "compute/servers?name=("), "400 badRequest");
  EXPECT_EQ(outcome("GET", "network/v2.0/ports?limit=1&marker=$nothing"), "404 PortNotFound");
  EXPECT_EQ(outcome("GET", "network/v2.0/ports?bogus=1"), "400 HTTPBadRequest");

  for (const auto& [version, expected] :
       {std::pair("2.74", "200"), std::pair("2.75", "400 badRequest"),
        std::pair("x", "400 badRequest"), std::pair("2.999", "406 computeFault")}) {
    headers.set("OpenStack-API-Version", fmt::format("compute {}", version));
    EXPECT_EQ(outcome("GET", "compute/servers?bogus=1&limit=1"), expected) << version;
  }
  EXPECT_EQ(outcome("GET", "volumev3/volumes"), "400 badRequest") << "Nova's version header";
  headers.set("X-Auth-Token", "wrong");
  EXPECT_EQ(outcome("GET", "network/v2.0/ports"), "401 error");
}

}  // namespace
}  // namespace davit::testing
