#include <support/files.hpp>

#include <davit/core/file.hpp>

#include "creation_fixture.hpp"

namespace davit::testing {
namespace {

using ::testing::Not;
using ::testing::SizeIs;

/// Replies that a real OpenStack (Zed) gave.
class OpenStackRecorded : public CreatingOnFakeOpenStack {
 protected:
  void SetUp() override {
    if (directory.empty()) GTEST_SKIP() << "the reference data is absent";
    fake.options().project = "dc83432572cc4dfc91441fcd634873f3";
    spec.interfaces = {{.network = "private"}};
  }

  [[nodiscard]] http::Response recorded(const std::string& name) const {
    const auto record = parse_object(value_of(read_file(directory / (name + ".json"))));
    const auto& body = record.at("body");
    auto response = response_of(record.at("status").to_number<int>(),
                                body.is_string() ? body.get_string().c_str() : json::write(body));
    for (const auto& header : record.at("headers").as_object()) {
      response.headers.set(header.key(), header.value().as_string().c_str());
    }
    return response;
  }

  InstanceStatus::Fields shown_by(const std::string& name) {
    const auto reply = recorded(name);
    fake.add_flavor("1", "m1.tiny");
    fake.override_replies([=, this](Route route, const http::Request& /*request*/) -> Intercepted {
      if (route == Route::ports) return recorded("neutron-ports-by-device");
      return route == Route::get_server ? Intercepted(reply) : std::nullopt;
    });
    return status_of(parse_object(reply.body).at("server").at("id").as_string().c_str()).fields();
  }

  std::filesystem::path directory = reference_data("openstack-replies").value_or("");
};

TEST_F(OpenStackRecorded, ATokenGivesTheScopeAndEachEndpoint) {
  for (const auto* name : {"keystone-token-password", "keystone-token-appcred"}) {
    std::set<std::string> asked;
    fake.override_replies([&](Route route, const http::Request& request) -> Intercepted {
      if (route == Route::login) return recorded(name);
      if (request.url.ends_with("/v2.1/")) return recorded("nova-version-v2.1");
      asked.insert(fmt::format("{} {}", http::printable_url(request.url),
                               request.headers.get("OpenStack-API-Version").value_or("-")));
      return response_of(200, R"({"servers":[],"ports":[],"floatingips":[],"volumes":[]})");
    });
    Cloud fresh(sim.context(), value_of(fake.provider()));
    EXPECT_THAT(sim.run(fresh.scope()), IsOkAnd(Scope{"RegionOne", fake.options().project}));
    EXPECT_THAT(sim.run(fresh.list_owned({})), IsOk());
    EXPECT_THAT(
        asked,
        ::testing::ElementsAre(
            "http://127.0.0.1:15003/v2.0/floatingips -", "http://127.0.0.1:15003/v2.0/ports -",
            "http://127.0.0.1:15004/v2.1/servers/detail compute 2.93",
            "http://127.0.0.1:15005/v3/dc83432572cc4dfc91441fcd634873f3/volumes/detail -"));
  }
}

TEST_F(OpenStackRecorded, ServersAreReadInEveryState) {
  EXPECT_EQ(shown_by("nova-server-build").state, InstanceState::pending);
  EXPECT_EQ(shown_by("nova-server-shutoff").state, InstanceState::stopped);
  EXPECT_EQ(shown_by("nova-server-from-volume").name, "bfv");
  EXPECT_EQ(shown_by("nova-server-active").machine_type, "m1.tiny");
  EXPECT_EQ(shown_by("nova-server-microversion-latest").machine_type, "m1.tiny");
  EXPECT_THAT(shown_by("nova-server-error-no-valid-host").fault,
              ::testing::HasSubstr("No valid host"));

  std::vector<std::string> addresses;
  for (const auto& one : shown_by("nova-server-floating-ip").addresses) {
    addresses.push_back(fmt::format("{} {} {} {:.4}", to_string(one.type), one.address, one.network,
                                    one.network_id));
  }
  EXPECT_THAT(addresses,
              ::testing::UnorderedElementsAre("InternalIP 10.10.0.49 private cfd7",
                                              "InternalIP 10.20.0.57 dual 4fe4",
                                              "InternalIP fd00:20::f816:3eff:fedb:f249 dual 4fe4",
                                              "ExternalIP 198.18.3.16 private cfd7"));
}

TEST_F(OpenStackRecorded, ListsAreRead) {
  answer(Route::list_servers, recorded("nova-servers-detail-100"));
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(SizeIs(100)));

  // Glance's link to the next page is relative.
  int pages = 0;
  fake.add("images", {{"id", "97319d93-0071-47a7-abd8-71d6c56659ba"}, {"name", "tiny"}});
  fake.override_replies([&](Route /*route*/, const http::Request& request) -> Intercepted {
    if (!request.url.contains("/images")) return std::nullopt;
    ++pages;
    return recorded(request.url.contains("marker=") ? "glance-images-page2"
                                                    : "glance-images-page1");
  });
  EXPECT_EQ(created().name(), "worker");
  EXPECT_EQ(pages, 2);
}

TEST_F(OpenStackRecorded, OnlyTheNotFoundForThatServerIsAbsence) {
  const std::string id = "00000000-0000-4000-8000-000000000000";
  answer(Route::get_server, recorded("nova-404"));
  EXPECT_THAT(find(id), IsAbsent());
  for (const auto* name : {"nova-404-unknown-path", "nova-404-deleted", "neutron-404", "cinder-404",
                           "glance-404", "glance-404-accept-any", "keystone-404", "placement-404",
                           "nova-403-policy", "nova-401-revoked", "nova-406-microversion"}) {
    answer(Route::get_server, recorded(name));
    EXPECT_THAT(find(id), Not(IsOk())) << name;
  }
}

TEST_F(OpenStackRecorded, RefusalsComeBackInTheCloudsWords) {
  answer(Route::login, recorded("keystone-401-bad-password"));
  EXPECT_THAT(create(), FailsWith(Code::unauthenticated, "requires authentication"));
  sim.run_for(std::chrono::minutes(1));

  answer_posts("ports", recorded("neutron-409-over-quota"));
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded, "Quota exceeded for resources"));
  answer_posts("servers", recorded("nova-403-over-quota"));
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded, "already used 6 of 1 instances"));
  answer_posts("servers", recorded("nova-403-policy"));
  EXPECT_THAT(create(), FailsWith(Code::permission_denied, "Policy doesn't allow"));
  spec.boot_volume = VolumeSpec{.size_gib = 1};
  answer_posts("volumes", recorded("cinder-413-over-quota"));
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded, "Maximum number of volumes allowed (2)"));
}

}  // namespace
}  // namespace davit::testing
