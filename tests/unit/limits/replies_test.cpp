#include <davit/broker/connect.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/kube/client.hpp>
#include <davit/kube/node.hpp>
#include <davit/openstack/provider.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

#include "support/repeated.hpp"

namespace davit::testing {
namespace {

struct AnyCredentials final : ec2::CredentialSource {
  Task<ec2::Credentials> fetch() override {
    ec2::Credentials credentials{.access_key_id = "key", .secret_access_key = Secret("secret")};
    co_return credentials;
  }
};

class ReplyLimits : public ::testing::Test {
 protected:
  static auto RefusedFor(std::string cause) { return FailsWith(Code::bad_reply, cause); }

  /// Makes each body anew, so that no script holds on to a large one.
  void answer(std::string_view path, std::function<std::string(int number)> body) {
    route = &wire.on("*", path).call([this, body = std::move(body)](const http::Request& /*sent*/) {
      return http::Response{.body = body(route->calls())};
    });
  }

  Result<void> list_nodes(std::function<std::string(int)> body) {
    answer("/api/v1/nodes", std::move(body));
    DAVIT_CHECK(sim.run(kube.list(kube::Node::resource, {}, [](json::View) { return ok(); })));
    return ok();
  }

  Result<void> list_openstack_ports(std::function<std::string(int)> body) {
    wire.on("POST", "/v3/auth/tokens")
        .reply(201, R"({"token": {"project": {"id": "p"}, "catalog": [
          {"type": "compute", "endpoints": [{"interface": "public", "url": "https://a.test"}]},
          {"type": "network", "endpoints": [{"interface": "public", "url": "https://a.test"}]}]}})")
        .header("X-Subject-Token", "token");
    wire.on("GET", "/v2.0/floatingips").reply(200, R"({"floatingips": []})");
    answer("/v2.0/ports", std::move(body));
    const auto config = [] { return openstack::Config{.auth_url = "https://a.test"}; };
    DAVIT_TRY(const auto provider, openstack::make_provider(sim.context(), config, wire.factory()));
    DAVIT_CHECK(sim.run(dynamic_cast<OwnedResources&>(*provider).list_owned({})));
    return ok();
  }

  Result<void> list_ec2_instances(std::function<std::string(int)> body) {
    wire.on("POST", "/sts")
        .reply(200,
               "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>1</Account>"
               "</GetCallerIdentityResult></GetCallerIdentityResponse>");
    answer("/ec2", std::move(body));
    const ec2::Config config{.region = "us-east-1",
                             .ec2 = {.url = "https://a.test/ec2"},
                             .sts = {.url = "https://a.test/sts"}};
    DAVIT_TRY(const auto provider,
              ec2::make_provider(sim.context(), config, std::make_shared<AnyCredentials>(),
                                 wire.factory()));
    DAVIT_CHECK(sim.run(provider->list({})));
    return ok();
  }

  static std::string node_page(int next) {
    return fmt::format(
        R"({{"items": [], "metadata": {{"resourceVersion": "1", "continue": "{}"}}}})", next);
  }

  Simulation sim;
  ScriptedTransport wire{sim.context()};
  ScriptedTransport::Route* route = nullptr;
  kube::Client kube{sim.context(), std::make_shared<ScriptedTransport>(wire), "https://a.test"};
};

TEST_F(ReplyLimits, JsonNesting) {
  EXPECT_THAT(list_nodes([](int) { return repeated("[", 2'000'000) + repeated("]", 2'000'000); }),
              RefusedFor("limit of 10100 levels"));
}

TEST_F(ReplyLimits, JsonValues) {
  EXPECT_THAT(list_nodes([](int) { return "[" + repeated("0,", 30'000'000) + "0]"; }),
              RefusedFor("limit of 4000000 values"));
}

TEST_F(ReplyLimits, XmlSize) {
  EXPECT_THAT(list_ec2_instances([](int) { return repeated(" ", 32 * mebibyte + 1); }),
              RefusedFor("limit of 33554432 bytes"));
}

TEST_F(ReplyLimits, XmlNesting) {
  EXPECT_THAT(list_ec2_instances(
                  [](int) { return repeated("<a>", 1'000'000) + repeated("</a>", 1'000'000); }),
              RefusedFor("nests deeper than 32"));
}

TEST_F(ReplyLimits, XmlTagsAndAttributes) {
  EXPECT_THAT(list_ec2_instances([](int) { return "<a>" + repeated("<b/>", 8'000'000) + "</a>"; }),
              RefusedFor("2000000 tags"));
  EXPECT_THAT(list_ec2_instances([](int) { return "<a" + repeated(" b=''", 6'000'000) + "/>"; }),
              RefusedFor("2000000 tags and attributes"));
}

TEST_F(ReplyLimits, XmlEntities) {
  EXPECT_THAT(
      list_ec2_instances([](int) { return "<!DOCTYPE a [<!ENTITY b '&b;&b;'>]><a>&b;</a>"; }),
      RefusedFor("has a DOCTYPE"));
}

TEST_F(ReplyLimits, AWatchEvent) {
  wire.on("GET", "/api/v1/nodes")
      .stream(200, std::vector<ScriptedTransport::Chunk>(17, {.bytes = repeated("x", mebibyte)}),
              ScriptedTransport::StreamEnd::silent);
  EXPECT_THAT(sim.run(kube.watch(kube::Node::resource, {}, "1", {})),
              RefusedFor("limit of 16 MiB"));
}

TEST_F(ReplyLimits, KubernetesPagesInACircle) {
  EXPECT_THAT(list_nodes([](int number) { return node_page(number % 2); }),
              RefusedFor("pages that never end"));
  EXPECT_EQ(route->calls(), 3);
}

TEST_F(ReplyLimits, KubernetesPages) {
  EXPECT_THAT(list_nodes(node_page), RefusedFor("pages that never end"));
  EXPECT_EQ(route->calls(), 10'000);
}

TEST_F(ReplyLimits, OpenStackPages) {
  const auto page = [](int number) {
    return fmt::format(R"({{"ports": [], "next": "?marker={}"}})", number);
  };
  EXPECT_THAT(list_openstack_ports(page), RefusedFor("pages that never end"));
  EXPECT_EQ(route->calls(), 10'000);
}

TEST_F(ReplyLimits, Ec2Pages) {
  const auto page = [](int number) {
    return fmt::format(
        "<DescribeInstancesResponse><reservationSet/><nextToken>{}</nextToken>"
        "</DescribeInstancesResponse>",
        number);
  };
  EXPECT_THAT(list_ec2_instances(page), RefusedFor("pages that never end"));
  EXPECT_EQ(route->calls(), 10'000);
}

TEST_F(ReplyLimits, OpenStackItemsInAPage) {
  const auto page_of = [](std::size_t items) {
    return [items](int) { return R"({"ports": [)" + repeated("{},", items - 1) + "{}]}"; };
  };
  EXPECT_THAT(list_openstack_ports(page_of(250'001)), RefusedFor("limit of 250000 items"));
  EXPECT_THAT(list_openstack_ports(page_of(20'000'000)), RefusedFor("limit of 4000000 values"));
}

TEST_F(ReplyLimits, ABrokersReplies) {
  const auto client = broker::connect(sim.context(), {.url = "https://a.test"}, wire.factory());
  ASSERT_TRUE(client);
  answer("/v2/catalog", [](int) { return repeated(" ", 16 * mebibyte + 1); });
  EXPECT_THAT(sim.run((*client)->catalog()), RefusedFor("limit of 16777216 bytes"));
  answer("/v2/service_instances/i", [](int) { return repeated(" ", mebibyte + 1); });
  const auto reply = sim.run((*client)->deprovision({.instance_id = "i"}));
  ASSERT_FALSE(reply);
  EXPECT_THAT(reply.error().message, ::testing::HasSubstr("limit of 1048576 bytes"));
}

}  // namespace
}  // namespace davit::testing
