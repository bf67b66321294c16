#include "fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class OpenStackCatalog : public OnFakeOpenStack {
 protected:
  OpenStackCatalog() {
    config.region.clear();
    fake.override_replies([this](Route route, const http::Request& request) -> Intercepted {
      if (route != Route::login) return std::nullopt;
      auto reply = fake.serve(request);
      auto body = parse_object(reply.body);
      body["token"].as_object()["catalog"] = catalog;
      reply.body = json::write(body);
      return reply;
    });
  }

  void offer(const char* type, const char* interface, const char* region, const char* url) {
    const json::Object endpoint{{"interface", interface}, {"region", region}, {"url", url}};
    catalog.push_back(json::Object{{"type", type}, {"endpoints", json::Array(1, endpoint)}});
  }

  /// After the configuration has been read again.
  std::string finding(const std::string& subject) {
    sim.run_for(2h);
    for (const auto& one : value_of(sim.run(cloud.diagnose()))) {
      if (one.subject == subject) return one.detail;
    }
    return "";
  }

  json::Array catalog;
};

TEST_F(OpenStackCatalog, WithNoRegionTheFirstIsUsedWithAWarningAndKeptAtARenewal) {
  offer("compute", "public", "west", "http://west.invalid");
  offer("compute", "public", "east", "http://east.invalid");
  offer("network", "public", "east", "http://east.invalid");
  offer("network", "public", "west", "http://west.invalid");
  EXPECT_EQ(finding("network endpoint"), "http://west.invalid/v2.0");
  EXPECT_THAT(sim.logs(), HasSubstr("no region is set, so 'west' is used"));
  std::ranges::reverse(catalog);
  EXPECT_EQ(finding("compute endpoint"), "http://west.invalid/v2.1");
}

TEST_F(OpenStackCatalog, EachServiceTakesTheFirstInterfaceThatItHas) {
  offer("compute", "public", "r", "http://out.invalid");
  offer("compute", "internal", "r", "http://in.invalid");
  offer("network", "public", "r", "http://out.invalid");
  config.interface = "internal";
  config.fallback_interfaces = {"public"};
  EXPECT_EQ(finding("compute endpoint"), "http://in.invalid/v2.1");
  EXPECT_EQ(finding("network endpoint"), "http://out.invalid/v2.0");
  config.endpoints["compute"].interfaces = {"public"};
  EXPECT_EQ(finding("compute endpoint"), "http://out.invalid/v2.1");
}

TEST_F(OpenStackCatalog, AnOverrideNeedsNoEntryAndCinderMayHaveAnOldName) {
  offer("volume", "public", "", "http://cinder.invalid/v2/project-a");
  config.endpoints["compute"].url = "http://nova.invalid/v2/%(project_id)s/";
  config.endpoints["network"].url = "http://own.invalid/network";
  EXPECT_EQ(finding("compute endpoint"), "http://nova.invalid/v2/project-a");
  EXPECT_EQ(finding("network endpoint"), "http://own.invalid/network/v2.0");
  EXPECT_EQ(finding("volume endpoint"), "http://cinder.invalid/v3/project-a");
}

}  // namespace
}  // namespace davit::testing
