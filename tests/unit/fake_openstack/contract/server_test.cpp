#include "contract.hpp"

namespace davit::testing {
namespace {

class NovaContract : public OpenStackContract {
 protected:
  void use_version(std::string_view version) {
    headers.set("X-OpenStack-Nova-API-Version", std::string(version));
  }

  static std::string server_with(const std::string& members) {
    return R"({"server":{"name":"$unique-Web","flavorRef":"$flavor",)" + members + "}}";
  }

  std::string refusal_of(const std::string& members) {
    return outcome("POST", "compute/servers", server_with(members));
  }

  bool is_listed(const std::string& query) {
    return listed("compute/servers/detail?" + query) == std::vector<std::string>{"server"};
  }

  const std::string server = "compute/servers/$server";
  const std::string plain_boot = R"("imageRef":"$image","networks":[{"uuid":"$network"}])";
};

TEST_F(NovaContract, AServerIsFoundByNameAndTagsAndTakesItsOwnPortWithIt) {
  const auto tagged = plain_boot + R"(,"tags":["$unique"],"metadata":{"k":"v"})";
  use_version("2.51");
  EXPECT_EQ(refusal_of(tagged), "400 badRequest");
  use_version("2.52");
  EXPECT_EQ(refusal_of(plain_boot + R"(,"tags":["a/b"])"), "400 badRequest");
  EXPECT_EQ(refusal_of(R"("imageRef":"$nothing","networks":"none")"), "400 badRequest");
  EXPECT_EQ(refusal_of(R"("imageRef":"$image")"), "400 badRequest");

  EXPECT_EQ(create("server", "compute/servers", server_with(tagged)).status, 202);
  EXPECT_EQ(shown(server, {"status", "tags"}), R"(BUILD ["$unique"])");
  EXPECT_TRUE(is_listed("tags=$unique"));
  await(server, "ACTIVE");

  EXPECT_EQ(outcome("PUT", server + "/tags/b"), "201");
  EXPECT_EQ(outcome("PUT", server + "/tags/b"), "204");
  for (const auto* query : {"tags=$unique,b", "tags=$unique,B", "tags-any=$unique,c",
                            "name=$unique-w", "name=%5E$unique-W.b%24"}) {
    EXPECT_TRUE(is_listed(query)) << query;
  }
  for (const auto* query :
       {"tags=$unique,c", "tags=$unique&not-tags=b", "name=$unique%24", "name=$unique%7Cother"}) {
    EXPECT_FALSE(is_listed(query)) << query;
  }
  EXPECT_EQ(outcome("DELETE", server + "/tags/b"), "204");
  EXPECT_EQ(outcome("DELETE", server + "/tags/b"), "404 itemNotFound");
  EXPECT_EQ(outcome("PUT", server + "/tags", R"({"tags":["c"]})"), "200");
  EXPECT_EQ(outcome("POST", server + "/metadata", R"({"metadata":{"k":"w"}})"), "200");
  EXPECT_EQ(shown(server, {"tags", "metadata"}), R"(["c"] {"k":"w"})");
  const auto recent = get(server);
  EXPECT_EQ(show(recent["server"]["flavor"], {"id", "original_name"}), "null m1.tiny");

  use_version("2.25");
  EXPECT_EQ(shown(server, {"tags"}), "null");
  EXPECT_TRUE(is_listed("name=$unique&tags=ignored"));

  const auto act = [&](const std::string& action) {
    return outcome("POST", server + "/action", "{\"" + action + "\":null}");
  };
  EXPECT_EQ(act("os-start"), "409 conflictingRequest");
  EXPECT_EQ(act("resume"), "409 conflictingRequest");
  EXPECT_EQ(act("pause"), "202");
  await(server, "PAUSED");
  EXPECT_EQ(act("unpause"), "202");
  await(server, "ACTIVE");
  EXPECT_TRUE(send("POST", server + "/action", R"({"os-getConsoleOutput":{}})")["output"].exists());
  EXPECT_EQ(act("os-stop"), "202");
  await(server, "SHUTOFF");
  EXPECT_EQ(outcome("POST", server + "/action", R"({"reboot":{"type":"SOFT"}})"),
            "409 conflictingRequest");

  const auto ports = get("network/v2.0/ports?device_id=$server");
  values["port"] = ports["ports"].items().at(0)["id"].text();
  EXPECT_EQ(outcome("DELETE", server), "204");
  await(server, "");
  EXPECT_EQ(outcome("GET", "network/v2.0/ports/$port"), "404 PortNotFound");
}

TEST_F(NovaContract, AServerTakesItsVolumeWithItAndLeavesThePortThatItWasGiven) {
  use_version("2.52");
  const std::string volume = "volumev3/volumes/$volume";
  const auto made =
      create("volume", "volumev3/volumes",
             R"({"volume":{"size":1,"imageRef":"$image","metadata":{"mark":"$unique"}}})");
  EXPECT_EQ(made.status, 202);
  EXPECT_EQ(show(made["volume"], {"status", "metadata"}), R"(creating {"mark":"$unique"})");
  // Cinder may list others too: it ignores a filter unless its resource_filters.json allows it.
  EXPECT_THAT(listed("volumev3/volumes/detail?metadata=%7B%22mark%22:%22$unique%22%7D"),
              ::testing::Contains("volume"));
  create("port", "network/v2.0/ports", R"({"port":{"network_id":"$network"}})");
  await(volume, "available");

  const std::string from_volume = R"("imageRef":"","block_device_mapping_v2":[{"uuid":"$volume",
      "source_type":"volume","destination_type":"volume","boot_index":0,
      "delete_on_termination":true}],)";
  const std::string on_port = R"("networks":[{"port":"$port"}])";
  create("server", "compute/servers", server_with(from_volume + on_port));
  EXPECT_EQ(refusal_of(from_volume + R"("networks":"none")"), "400 badRequest");
  await(server, "ACTIVE");
  EXPECT_EQ(refusal_of(R"("imageRef":"$image",)" + on_port), "409 conflictingRequest");
  EXPECT_EQ(shown(server, {"image"}), "");
  EXPECT_EQ(shown("network/v2.0/ports/$port", {"device_id"}), "$server");
  const auto attached = get(volume);
  EXPECT_EQ(show(attached["volume"], {"status"}), "in-use");
  EXPECT_EQ(show(attached["volume"]["attachments"].items().at(0), {"server_id"}), "$server");
  EXPECT_EQ(outcome("DELETE", volume), "400 badRequest");

  EXPECT_EQ(outcome("DELETE", server), "204");
  await(server, "");
  await(volume, "");
  EXPECT_EQ(shown("network/v2.0/ports/$port", {"device_id", "device_owner"}), " ");
}

}  // namespace
}  // namespace davit::testing
