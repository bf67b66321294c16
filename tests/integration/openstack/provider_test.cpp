#include <algorithm>
#include <array>
#include <set>

#include <bed/openstack.hpp>

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/provider_caller.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/matchers.hpp>

#include "support/function_transport.hpp"
#include "support/json.hpp"
#include "support/removal.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::_;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Eq;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Optional;
using ::testing::SizeIs;
using ::testing::VariantWith;

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

class RealOpenStack : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_THAT(destroy_all(), IsOk()); }

  using Tap = std::function<void(http::Request&)>;

  /// Shows each request to `tap`, which may change it, on its way to the bed.
  Cloud cloud_with(const openstack::Config& config, const Tap& tap) {
    const auto tapped = [this, tap](Context context, http::TransportOptions options) {
      const auto inner = must(http::make_transport(std::move(context), std::move(options)));
      return std::make_shared<FunctionTransport>([this, tap, inner](http::Request request) {
        tap(request);
        return count_listed(request.url.contains("/servers/detail"), inner->send(request));
      });
    };
    return {loop.context(),
            must(openstack::make_provider(loop.context(), [config] { return config; }, tapped))};
  }

  Task<http::Response> count_listed(bool lists_servers, Task<http::Response> exchange) {
    DAVIT_CO_TRY(auto reply, co_await std::move(exchange));
    if (lists_servers && reply.status == 200) {
      servers_listed += parse_object(reply.body).at("servers").as_array().size();
    }
    co_return reply;
  }

  template <class Interface>
  Interface& provider_as() {
    return *cloud.caller()->capability<Interface>();
  }
  Result<Creation> create(const InstanceSpec& wanted) {
    return loop.run(provider_as<Provider>().create(wanted, mark));
  }
  Result<Attachment> attach(const InstanceIdentifier& id, const FloatingIpSpec& address) {
    return loop.run(provider_as<FloatingIps>().attach_floating_ip(id, address, mark));
  }

  /// Repeats `step` until it says that it is done.
  Result<void> poll(const std::function<Result<bool>()>& step) {
    const auto deadline = loop.clock().after(3min);
    while (loop.clock().now() < deadline) {
      DAVIT_TRY(const bool done, step());
      if (done) return ok();
      DAVIT_CHECK(loop.run(loop.clock().sleep_for(500ms)));
    }
    return fail(Code::deadline_exceeded, "the bed took too long");
  }

  InstanceStatus create_until(InstanceState state) {
    std::optional<InstanceStatus> status;
    const auto reached = poll([&]() -> Result<bool> {
      DAVIT_TRY(const auto creation, create(spec));
      if (const auto* made = std::get_if<InstanceStatus>(&creation)) status = *made;
      return status && status->state() != InstanceState::pending;
    });
    if (!reached) throw std::runtime_error(reached.error().message);
    if (!status || status->state() != state) {
      throw std::runtime_error(::testing::PrintToString(status));
    }
    return *status;
  }

  Result<void> destroy_all() {
    return poll([&]() -> Result<bool> {
      DAVIT_TRY(const auto left, loop.run(cloud.list_owned({.cluster = name})));
      for (const auto& one : left) {
        const auto removed = loop.run(provider_as<ConfirmedRemoval>().remove_if_found(one));
        if (!removed && removed.error().code != Code::failed_precondition) DAVIT_CHECK(removed);
      }
      return left.empty();
    });
  }

  std::vector<ResourceKind> owned_kinds() {
    std::vector<ResourceKind> kinds;
    for (const auto& resource : must(loop.run(cloud.list_owned({.cluster = name})))) {
      kinds.push_back(resource.kind);
    }
    return kinds;
  }

  /// Asks the services themselves, not the provider, what mentions this test's name.
  std::vector<std::string> collections_with_traces() {
    std::vector<std::string> found;
    for (const auto& [service, path] :
         {std::pair("compute", "/servers/detail"), std::pair("network", "/v2.0/ports"),
          std::pair("network", "/v2.0/floatingips"), std::pair("volumev3", "/volumes/detail")}) {
      const auto reply = must(bed.request("GET", service, path));
      if (json::write(reply.root().to_value()).contains(name)) found.emplace_back(path);
    }
    return found;
  }

  std::string make(std::string_view service, std::string_view collection, const std::string& body,
                   std::string_view user = "demo") {
    return must(bed.create(service, collection, parse_object(body), user));
  }

  std::string flavor_that_fits_no_host() {
    return make(
        "compute", "/flavors",
        fmt::format(R"({{"flavor":{{"name":"{}","vcpus":100000,"ram":512,"disk":1}}}})", name),
        "admin");
  }

  /// A port and a server, marked and named as release 0.1 does. Gives the server's id.
  std::string make_as_release_01(const std::string& owner, const std::string& flavor) {
    const auto port = make(
        "network", "/v2.0/ports",
        fmt::format(
            R"({{"port":{{"name":"{0}-{1}-0","network_id":"{2}","description":"davit:{0}:{1}"}}}})",
            name, owner, network("private")));
    return make(
        "compute", "/servers",
        fmt::format(
            R"({{"server":{{"name":"{0}-{1}","flavorRef":"{2}","imageRef":"{3}","networks":[{{"port":"{4}"}}],
        "metadata":{{"davit-cluster":"{0}","davit-owner":"{1}"}}}}}})",
            name, owner, flavor, bed.seed()["image"].text(), port));
  }

  /// Runs the engine until it is done, and gives what it spared.
  std::vector<owned::Part> drive(owned::Record& record, bool removes) {
    const owned::Engine engine(cloud);
    const InstanceRequest request{.spec = spec, .unique_name = true};
    const auto driver = std::make_shared<InstanceDriver>(cloud, request);
    owned::Progress progress;
    EXPECT_THAT(poll([&]() -> Result<bool> {
                  DAVIT_TRY(progress,
                            loop.run(removes ? engine.ensure_removed(driver, record, discard_record)
                                             : engine.ensure(driver, record, discard_record)));
                  return progress.done();
                }),
                IsOk());
    return progress.spared;
  }

  [[nodiscard]] std::string network(std::string_view seeded) const {
    return bed.seed()["networks"][seeded].text();
  }

  RealTimeLoop loop;
  OpenStackBed bed{loop};
  Cloud cloud{loop.context(), must(bed.provider())};
  std::string name = bed.unique_name("provider");
  OwnerMark mark{.cluster = name, .owner = "machine"};
  InstanceSpec spec{.name = name,
                    .image = "tiny",
                    .machine_type = "m1.tiny",
                    .interfaces = {{.network = "private"}}};
  std::size_t servers_listed = 0;
  /// For a tap, which outlives the test's body.
  std::vector<std::string> asked;
};

TEST_F(RealOpenStack, LogsInByPasswordApplicationCredentialAndToken) {
  const Scope demo{.region = "RegionOne", .project = bed.seed()["project"].text()};
  std::string token;
  const auto works = [&](const openstack::Config& config) {
    auto tapped = cloud_with(config, [&](http::Request& request) {
      token = request.headers.get("X-Auth-Token").value_or("");
    });
    EXPECT_THAT(loop.run(tapped.scope()), IsOkAnd(demo));
    EXPECT_THAT(loop.run(tapped.diagnose()), IsOkAnd(Each(Field(&Finding::problem, false))));
  };
  works(must(bed.config("demo-appcred")));
  auto config = must(bed.config());
  works(config);

  config.auth = openstack::TokenAuth{Secret(token)};
  works(config);
  config.project = {};
  works(config);

  config.auth = openstack::TokenAuth{Secret("no-such-token")};
  auto refused = cloud_with(config, [](http::Request& /*request*/) {});
  EXPECT_THAT(loop.run(refused.scope()), FailsWith(Code::unauthenticated));
}

TEST_F(RealOpenStack, LogsInAgainWhenItsTokenIsRevoked) {
  std::vector<std::string> tokens;
  auto tapped = cloud_with(must(bed.config()), [&](http::Request& request) {
    const std::string token(request.headers.get("X-Auth-Token").value_or(""));
    if (!token.empty() && std::ranges::count(tokens, token) == 0) tokens.push_back(token);
  });
  ASSERT_THAT(loop.run(tapped.find_by_name(name)), IsOk());

  http::Request revoke{.method = "DELETE", .url = bed.seed()["auth_url"].text() + "/auth/tokens"};
  revoke.headers.set("X-Auth-Token", tokens.at(0));
  revoke.headers.set("X-Subject-Token", tokens.at(0));
  const auto transport = must(http::make_transport(loop.context(), {}));
  ASSERT_EQ(must(loop.run(transport->send(revoke))).status, 204);

  // Nova trusts a token for a moment after it has checked it.
  EXPECT_THAT(poll([&]() -> Result<bool> {
                DAVIT_CHECK(loop.run(tapped.find_by_name(name)));
                return tokens.size() == 2;
              }),
              IsOk());
}

TEST_F(RealOpenStack, LooksUpPagesThroughStopsAndDestroysServers) {
  const auto id = must(bed.boot(name + ".A|(1)", {"private", "dual"}));
  const auto other = must(bed.boot(name + "xA|(1)2"));
  const auto identifier = must(InstanceIdentifier::parse("openstack:///" + id));
  const auto status = std::get<InstanceStatus>(must(loop.run(cloud.find(identifier))));
  EXPECT_EQ(status.state(), InstanceState::running);
  EXPECT_EQ(status.fields().machine_type, "m1.tiny");
  EXPECT_THAT(status.fields().addresses,
              AllOf(SizeIs(3), Contains(Field(&InstanceAddress::network_id, network("dual")))));

  EXPECT_THAT(loop.run(cloud.find_by_name(name + ".a|(1)")), IsOkAnd(Optional(status)));
  EXPECT_THAT(loop.run(cloud.find_by_name(name + ".A|(1)2")), IsOkAnd(std::nullopt));
  EXPECT_THAT(loop.run(cloud.find_by_name(name)), IsOkAnd(std::nullopt));

  std::set<std::string> paged;
  auto one_a_page = cloud_with(must(bed.config()), [&](http::Request& request) {
    if (!request.url.contains("/servers/detail") && !request.url.contains("/ports")) return;
    if (request.url.contains("marker="))
      paged.insert(must(http::Url::parse(request.url)).segments.back());
    request.url += request.url.contains('?') ? "&limit=1" : "?limit=1";
  });
  const auto listed = must(loop.run(one_a_page.list({})));
  EXPECT_THAT(listed, Contains(status));
  EXPECT_TRUE(
      std::ranges::any_of(listed, [&](const auto& one) { return one.identifier().id == other; }));
  EXPECT_THAT(paged, ElementsAre("detail", "ports"));

  for (const auto* wanted : {"SHUTOFF", "SHUTOFF", "ACTIVE", "ACTIVE"}) {
    const bool on = std::string_view(wanted) == "ACTIVE";
    ASSERT_THAT(loop.run(on ? cloud.start(identifier) : cloud.stop(identifier)), IsOk());
    EXPECT_NE(std::get<InstanceStatus>(must(loop.run(cloud.find(identifier)))).state(),
              on ? InstanceState::stopped : InstanceState::running);
    ASSERT_THAT(bed.await_server(id, wanted), IsOk());
  }

  ASSERT_THAT(loop.run(cloud.destroy(identifier)), IsOk());
  ASSERT_THAT(bed.await_server(id, ""), IsOk());
  EXPECT_THAT(loop.run(cloud.find(identifier)), IsOkAnd(VariantWith<Absent>(_)));
  EXPECT_THAT(loop.run(cloud.destroy(identifier)), IsOk());
}

TEST_F(RealOpenStack, RevivesRebootsAndReadsTheConsoleAndTheMetadata) {
  spec.metadata = {{"team", "a b"}};
  const auto made = create_until(InstanceState::running);
  EXPECT_THAT(made.fields().metadata, Contains(::testing::Pair("team", "a b")));
  const auto& id = made.identifier();
  for (const auto& [action, status] :
       {std::pair("suspend", "SUSPENDED"), std::pair("pause", "PAUSED"),
        std::pair("shelve", "SHELVED_OFFLOADED")}) {
    must(bed.request("POST", "compute", "/servers/" + id.id + "/action",
                     json::Object{{action, nullptr}}));
    ASSERT_THAT(bed.await_server(id.id, status), IsOk());
    EXPECT_THAT(loop.run(reboot_instance(cloud, id)), FailsWith(Code::failed_precondition, status));
    EXPECT_THAT(loop.run(cloud.start(id)), IsOk());
    EXPECT_THAT(loop.run(cloud.start(id)), IsOk()) << "on its way from " << status;
    ASSERT_THAT(bed.await_server(id.id, "ACTIVE"), IsOk());
  }
  for (const auto kind : {RebootKind::soft, RebootKind::hard}) {
    EXPECT_THAT(loop.run(reboot_instance(cloud, id, kind)), IsOk());
    ASSERT_THAT(bed.await_server(id.id, "ACTIVE"), IsOk());
  }
  const auto log =
      must(bed.request("GET", "compute", "/servers/" + id.id + "/os-instance-actions"));
  const auto is_reboot = [](json::View one) { return one["action"].text() == "reboot"; };
  EXPECT_EQ(std::ranges::count_if(log.root()["instanceActions"].items(), is_reboot), 2);
  EXPECT_THAT(loop.run(read_console(cloud, id)), IsOkAnd(HasSubstr("FAKE CONSOLE OUTPUT\n")));
}

TEST_F(RealOpenStack, CreatesAllOfASpecAndThenLeavesNothing) {
  const auto group_name = bed.unique_name("group");
  const auto firewall = make("network", "/v2.0/security-groups",
                             fmt::format(R"({{"security_group":{{"name":"{}"}}}})", group_name));
  const auto group = make(
      "compute", "/os-server-groups",
      fmt::format(R"({{"server_group":{{"name":"{}","policies":["affinity"]}}}})", group_name));
  const auto key = must(bed.key_pair());
  const auto address = fmt::format("10.10.15.{}", 2 + (loop.context().random->next() % 250));
  spec.zone = "az2";
  spec.interfaces = {{.network = "private", .subnet = "private-v4", .address = address},
                     {.network = network("dual")}};
  spec.security_groups = {group_name, firewall};
  spec.key_pair = key;
  spec.placement_group = group_name;
  spec.user_data = Secret("#cloud-config\n");
  spec.boot_volume = VolumeSpec{.size_gib = 2};
  spec.extra_volumes = {{.name = "data", .size_gib = 1, .type = "__DEFAULT__", .zone = "az2"}};
  spec.metadata = {{"role", "worker"}};
  spec.options = {{"allowed_address_pairs", "192.0.2.0/24"},
                  {"config_drive", "true"},
                  {"description", "a test"},
                  {"tags", "a, b"},
                  {"vnic_type", "normal"}};

  const auto status = create_until(InstanceState::running);
  const auto& id = status.identifier();
  EXPECT_EQ(status.fields().owner, mark);
  EXPECT_EQ(status.fields().zone, "az2");
  const auto shown = must(bed.request("GET", "compute", "/servers/" + id.id));
  const auto server = shown.root()["server"];
  EXPECT_EQ(server["image"].as_string(), "");
  EXPECT_EQ(server["key_name"].text(), key);
  EXPECT_EQ(server["metadata"]["role"].text(), "worker");
  EXPECT_EQ(server["config_drive"].text(), "True");
  EXPECT_EQ(server["security_groups"].items().at(0)["name"].text(), group_name);
  EXPECT_THAT(server["os-extended-volumes:volumes_attached"].items(), SizeIs(2));
  const auto members = must(bed.request("GET", "compute", "/os-server-groups/" + group));
  EXPECT_EQ(members.root()["server_group"]["members"].items().at(0).text(), id.id);

  const FloatingIpSpec from_public{.pool = "public"};
  const auto attached = must(attach(id, from_public));
  EXPECT_THAT(attach(id, {}), IsOkAnd(attached));
  EXPECT_THAT(poll([&]() -> Result<bool> {
                DAVIT_TRY(const auto found, loop.run(cloud.find(id)));
                DAVIT_TRY(const auto addresses,
                          InstanceNetworkStatus::of(std::get<InstanceStatus>(found), {}));
                const auto external = addresses.primary(AddressType::external_ip);
                EXPECT_THAT(addresses.primary(),
                            Optional(Field(&InstanceAddress::address, address)));
                return external && external->address == std::get<IpAddress>(attached).to_string();
              }),
              IsOk());

  using enum ResourceKind;
  EXPECT_THAT(owned_kinds(), ElementsAre(floating_ip, instance, port, port, volume, volume));
  for (const auto& resource : must(loop.run(cloud.list_owned({.cluster = name})))) {
    EXPECT_EQ(resource.attached_to, resource.kind == instance ? "" : id.id) << resource;
    if (resource.kind == port || resource.kind == volume) {
      EXPECT_THAT(loop.run(provider_as<OwnedResources>().remove_owned(resource)),
                  FailsWith(Code::failed_precondition));
    }
  }
  EXPECT_THAT(collections_with_traces(), SizeIs(4));
  ASSERT_THAT(destroy_all(), IsOk());
  EXPECT_THAT(collections_with_traces(), IsEmpty());
}

TEST_F(RealOpenStack, ACreateListsNoOtherServerAndWhatRelease01MarkedIsFound) {
  constexpr std::size_t others = 20;
  const auto no_host = flavor_that_fits_no_host();
  must(bed.request(
      "POST", "compute", "/servers",
      parse_object(fmt::format(
          R"({{"server":{{"name":"{0}","flavorRef":"{1}","imageRef":"{2}","min_count":{3},"networks":[{{"uuid":"{4}"}}],
      "metadata":{{"davit-cluster":"{0}","davit-owner":"others"}}}}}})",
          name, no_host, bed.seed()["image"].text(), others, network("private")))));
  const auto flavors = must(bed.request("GET", "compute", "/flavors"));
  std::string tiny;
  for (const auto flavor : flavors.root()["flavors"].items()) {
    if (flavor["name"].text() == "m1.tiny") tiny = flavor["id"].text();
  }
  const auto running = make_as_release_01("running", tiny);
  const auto failed = make_as_release_01("failed", no_host);
  cloud = cloud_with(must(bed.config()), [](http::Request& /*request*/) {});

  owned::Record record{.mark = mark};
  drive(record, false);
  RecordProperty("servers_listed_for_a_create", std::to_string(servers_listed));
  EXPECT_LE(servers_listed, 3);

  const auto expect_found = [&](const char* owner, const std::string& id) {
    servers_listed = 0;
    const InstanceFilter by_mark{.owner = OwnerMark{name, owner}};
    EXPECT_EQ(must(loop.run(cloud.list(by_mark))).at(0).identifier().id, id);
    return servers_listed;
  };
  const auto rename = [&](const std::string& id) {
    must(bed.request("PUT", "compute", "/servers/" + id,
                     parse_object(R"({"server":{"name":"x"}})")));
  };
  ASSERT_THAT(bed.await_server(running, "ACTIVE"), IsOk());
  ASSERT_THAT(bed.await_server(failed, "ERROR"), IsOk());
  rename(running);
  EXPECT_EQ(expect_found("running", running), 0);
  EXPECT_EQ(expect_found("failed", failed), 1);
  rename(failed);
  EXPECT_GT(expect_found("failed", failed), others);
}

TEST_F(RealOpenStack, ACloneOfAVolumeIsSparedAndReported) {
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  ASSERT_THAT(create(spec), IsOkAnd(VariantWith<Pending>(_)));
  const auto id = must(loop.run(cloud.list_owned({.cluster = name}))).back().id;
  const auto when_available = [&](const std::string& volume) {
    json::Value metadata;
    EXPECT_THAT(poll([&]() -> Result<bool> {
                  DAVIT_TRY(const auto shown, bed.request("GET", "volumev3", "/volumes/" + volume));
                  metadata = shown.root()["volume"]["metadata"].to_value();
                  return shown.root()["volume"]["status"].text() == "available";
                }),
                IsOk());
    return metadata;
  };
  const auto clone = make(
      "volumev3", "/volumes",
      fmt::format(R"({{"volume":{{"name":"{}-data","size":1,"source_volid":"{}","metadata":{}}}}})",
                  name, id, json::write(when_available(id))));
  when_available(clone);

  owned::Record record{.mark = mark};
  drive(record, false);
  EXPECT_THAT(drive(record, true), ElementsAre(Field(&owned::Part::id, clone)));
  when_available(clone);
  must(bed.request("PUT", "volumev3", "/volumes/" + clone + "/metadata",
                   parse_object(R"({"metadata":{}})")));
}

TEST_F(RealOpenStack, WithNoRecordAndNoSpecCopiesUnderOtherNamesStay) {
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  const auto made = create_until(InstanceState::running);
  const auto volume = must(loop.run(cloud.list_owned({.cluster = name}))).back().id;
  const auto shown_volume = must(bed.request("GET", "volumev3", "/volumes/" + volume));
  const auto shown = must(bed.request("GET", "compute", "/servers/" + made.identifier().id));
  const auto server = shown.root()["server"];
  const auto volume_copy =
      make("volumev3", "/volumes",
           fmt::format(R"({{"volume":{{"name":"{}-data-kept","size":1,"metadata":{}}}}})", name,
                       json::write(shown_volume.root()["volume"]["metadata"].to_value())));
  const auto server_copy = must(bed.boot(name + "-clone"));
  must(bed.request("PUT", "compute", "/servers/" + server_copy + "/metadata",
                   {{"metadata", server["metadata"].to_value()}}));

  cloud = Cloud(loop.context(), must(bed.provider()));
  EXPECT_THAT(poll([&]() -> Result<bool> {
                DAVIT_TRY(const auto removal,
                          loop.run(cloud.remove_all_owned({mark, made.scope()}, std::nullopt)));
                return std::holds_alternative<Removed>(removal);
              }),
              IsOk());
  const auto left = must(loop.run(cloud.list_owned({.cluster = name})));
  EXPECT_THAT(left, ElementsAre(Field(&OwnedResource::id, server_copy),
                                Field(&OwnedResource::id, volume_copy)));
  EXPECT_THAT(left, Each(Field(&OwnedResource::may_be_copy, true)));
}

TEST_F(RealOpenStack, NovaTakesASpecAtEveryLimit) {
  const auto accents = [](std::size_t count) {
    std::string text;
    while (count-- > 0) text += "é";
    return text;
  };
  auto tags = accents(60);
  for (int tag = 1; tag < 50; ++tag) tags += fmt::format(",{}", tag);
  spec.name = name + accents(255 - name.size());
  spec.metadata = {{"a b:c.d_e-" + std::string(245, 'k'), accents(255)}};
  spec.user_data = Secret(std::string(49'149, '#'));
  spec.extra_volumes = {{.name = std::string(100, 'v'), .size_gib = 1}};
  spec.options = {{"description", accents(255)}, {"tags", tags}};
  const auto status = create_until(InstanceState::running);
  EXPECT_EQ(status.name(), spec.name);
  EXPECT_THAT(loop.run(cloud.find_by_name(spec.name)),
              IsOkAnd(Optional(::testing::Property(&InstanceStatus::name, spec.name))));
}

TEST_F(RealOpenStack, AnAdministratorsDefaultGroupIsItsOwnAndAFittingPortIsKept) {
  cloud = Cloud(loop.context(), must(bed.provider("admin")));
  spec.interfaces = {{.network = network("private")}};
  spec.security_groups = {"default"};
  spec.options = {{"allowed_address_pairs", "192.0.2.0/24, 2001:DB8::1"},
                  {"port_security", "true"},
                  {"vnic_type", "normal"}};
  spec.boot_volume = VolumeSpec{.size_gib = 1'000'000};
  const auto owned_after_create = [&] {
    EXPECT_THAT(create(spec), FailsWith(Code::quota_exceeded));
    return must(loop.run(cloud.list_owned({.cluster = name})));
  };
  const auto first = owned_after_create();
  EXPECT_THAT(first, SizeIs(1));
  EXPECT_EQ(owned_after_create(), first);
}

TEST_F(RealOpenStack, WhatLosesItsMarkOnTheWayIsDeleted) {
  std::string victim;
  cloud = cloud_with(must(bed.config()), [&](http::Request& request) {
    if (request.method != "POST" || !request.url.ends_with(victim + "s")) return;
    auto body = parse_object(request.body);
    if (body.contains(victim))
      body[victim].as_object().erase(victim == "port" ? "description" : "metadata");
    request.body = json::write(body);
  });
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  for (const auto* noun : {"port", "volume", "server"}) {
    victim = noun;
    if (victim == "server") spec.extra_volumes.clear();
    const auto failed = poll([&]() -> Result<bool> {
      DAVIT_TRY(const auto creation, create(spec));
      return std::holds_alternative<InstanceStatus>(creation);
    });
    ASSERT_THAT(failed, Not(IsOk()));
    EXPECT_THAT(failed.error().message,
                AllOf(HasSubstr("made " + victim), HasSubstr("was deleted")));
  }
  ASSERT_THAT(destroy_all(), IsOk());
  EXPECT_THAT(poll([&] { return collections_with_traces().empty(); }), IsOk());
}

TEST_F(RealOpenStack, AMembersLookupsShareFilteredListsAndPages) {
  // The last is a stranger that the names' filter passes. Nova lists the newest first.
  const std::vector names{name + "-A.1", name + "-b_2", name + "-c-3", name + "-d.4",
                          name + "-a-2"};
  std::vector<std::string> ids;
  ids.reserve(names.size());
  for (const auto& one : names) ids.push_back(must(bed.boot(one)));
  const auto note_kind = [this, id_length = ids[0].size()](http::Request& request) {
    const auto url = must(http::Url::parse(request.url));
    if (!request.url.contains("/servers")) return;
    auto kind = url.segments.back().size() == id_length ? "single" : url.segments.back();
    for (const auto* key : {"status", "name", "marker"}) {
      if (!url.parameter(key).empty()) kind += fmt::format(" {}", key);
    }
    asked.push_back(kind);
  };
  const auto look_up = [&](bool by_name) {
    std::array<std::optional<Result<Lookup>>, 4> found;
    std::array<std::optional<Result<std::optional<InstanceStatus>>>, 4> named;
    std::vector<Task<void>> lookups;
    lookups.reserve(found.size());
    for (std::size_t at = 0; at < found.size(); ++at) {
      lookups.push_back(
          by_name ? davit::detail::store_result(cloud.find_by_name(names[at]), named.at(at))
                  : davit::detail::store_result(cloud.find({.id = ids[at]}), found.at(at)));
    }
    asked.clear();
    servers_listed = 0;
    EXPECT_THAT(loop.run(run_all(std::move(lookups))), IsOk());
    std::string states;
    for (std::size_t at = 0; at < found.size(); ++at) {
      const auto status = by_name ? must(named.at(at).value()).value()
                                  : std::get<InstanceStatus>(must(found.at(at).value()));
      EXPECT_EQ(status.identifier().id, ids[at]);
      EXPECT_THAT(status.fields().addresses, Not(IsEmpty()));
      states += status.fields().native_state.front();
    }
    return states;
  };

  cloud = cloud_with(must(bed.config()), note_kind);
  EXPECT_EQ(look_up(false), "AAAA");
  EXPECT_THAT(asked, ElementsAre("servers", "detail marker"));
  for (const bool by_name : {false, true}) {
    EXPECT_EQ(look_up(by_name), "AAAA");
    EXPECT_THAT(asked, ElementsAre("servers name", "detail name marker"));
    EXPECT_EQ(servers_listed, 4);
  }

  for (std::size_t at = 0; at < 4; ++at) ASSERT_THAT(loop.run(cloud.stop({.id = ids[at]})), IsOk());
  for (std::size_t at = 0; at < 4; ++at) ASSERT_THAT(bed.await_server(ids[at], "SHUTOFF"), IsOk());
  EXPECT_EQ(look_up(false), "SSSS");
  ASSERT_THAT(loop.run(cloud.start({.id = ids[0]})), IsOk());
  ASSERT_THAT(bed.await_server(ids[0], "ACTIVE"), IsOk());
  EXPECT_EQ(look_up(false), "ASSS");
  EXPECT_THAT(asked, ::testing::UnorderedElementsAre("servers status name", "detail status name",
                                                     "single"));
  EXPECT_EQ(servers_listed, 3);
}

TEST_F(RealOpenStack, ReadsNovaInGermanAndNamesTheStateThatForbidsAStop) {
  auto config = must(bed.config());
  config.networking.internal_networks = {"private"};
  cloud = cloud_with(config,
                     [](http::Request& request) { request.headers.set("Accept-Language", "de"); });
  EXPECT_THAT(loop.run(cloud.find({.id = "00000000-0000-4000-8000-000000000000"})),
              IsOkAnd(VariantWith<Absent>(_)));

  spec.interfaces.push_back({.network = "dual"});
  const auto id = std::get<InstanceStatus>(must(create(spec))).identifier();
  EXPECT_THAT(loop.run(cloud.stop(id)),
              ::testing::AnyOf(IsOk(), FailsWith(Code::failed_precondition, "it is BUILD")));
  EXPECT_THAT(poll([&]() -> Result<bool> {
                const auto status = std::get<InstanceStatus>(must(loop.run(cloud.find(id))));
                EXPECT_THAT(status.fields().addresses,
                            Each(Field(&InstanceAddress::network, "private")));
                return status.state() != InstanceState::pending;
              }),
              IsOk());
}

TEST_F(RealOpenStack, AListOutlivesAMarkerThatIsGone) {
  must(bed.boot(name, {"private", "dual"}));
  std::set<std::string> spoiled;
  auto tapped = cloud_with(must(bed.config()), [&](http::Request& request) {
    if (!request.url.contains("/servers/detail") && !request.url.contains("/ports")) return;
    const auto at = request.url.find("marker=");
    if (at != std::string::npos &&
        spoiled.insert(must(http::Url::parse(request.url)).segments.back()).second) {
      request.url.replace(at, std::string::npos, "marker=00000000-0000-4000-8000-000000000000");
    }
    request.url += request.url.contains('?') ? "&limit=1" : "?limit=1";
  });
  EXPECT_THAT(loop.run(tapped.list({.name = name})), IsOkAnd(SizeIs(1)));
  EXPECT_THAT(spoiled, ElementsAre("detail", "ports"));
}

TEST_F(RealOpenStack, AServerWithNoHostLeaksNothing) {
  spec.machine_type = flavor_that_fits_no_host();
  spec.boot_volume = VolumeSpec{.size_gib = 1};

  // Nova records the fault a moment after the state.
  std::string fault;
  ASSERT_THAT(poll([&]() -> Result<bool> {
                fault = create_until(InstanceState::failed).fields().fault;
                return !fault.empty();
              }),
              IsOk());
  EXPECT_THAT(fault, HasSubstr("No valid host"));
  ASSERT_THAT(destroy_all(), IsOk());
  EXPECT_THAT(collections_with_traces(), IsEmpty());
}

TEST_F(RealOpenStack, AnUnroutableFloatingIpIsNotKeptAndAUsersAddressIs) {
  const auto island = make("network", "/v2.0/networks", R"({"network":{"name":"island"}})");
  make("network", "/v2.0/subnets",
       fmt::format(R"({{"subnet":{{"network_id":"{}","ip_version":4,"cidr":"10.99.0.0/24"}}}})",
                   island));
  const auto users =
      make("network", "/v2.0/floatingips",
           fmt::format(R"({{"floatingip":{{"floating_network_id":"{}"}}}})", network("public")));
  const auto users_member = [&](std::string_view key) {
    const auto reply = must(bed.request("GET", "network", "/v2.0/floatingips/" + users));
    return reply.root()["floatingip"][key].text();
  };
  spec.interfaces = {{.network = island}, {.network = "private"}};
  spec.extra_volumes = {{.name = "beside-an-image", .size_gib = 1}};
  const auto id = create_until(InstanceState::running).identifier();

  const FloatingIpSpec from_public{.pool = "public"};
  for (int attempt = 0; attempt < 10; ++attempt) {
    ASSERT_THAT(attach(id, from_public),
                FailsWith(Code::failed_precondition, "is not reachable from subnet"));
  }
  EXPECT_THAT(collections_with_traces(), Not(Contains("/v2.0/floatingips")));

  const FloatingIpSpec supplied{.address = users_member("floating_ip_address"),
                                .network = "private"};
  EXPECT_THAT(attach(id, supplied),
              IsOkAnd(VariantWith<IpAddress>(Eq(IpAddress::parse(supplied.address)))));
  EXPECT_NE(users_member("port_id"), "");

  ASSERT_THAT(destroy_all(), IsOk());
  EXPECT_THAT(collections_with_traces(), IsEmpty());
  EXPECT_EQ(users_member("port_id"), "");
}

TEST_F(RealOpenStack, BadReferencesAreNamedAndOnlyOurOrphanIsDeleted) {
  const auto refuses = [&](const auto& change, Code code, const std::string& words) {
    auto bad = spec;
    change(bad);
    EXPECT_THAT(create(bad), FailsWith(code, words));
    if (std::ranges::count(bad.interfaces, "192.0.2.1", &NetworkInterfaceSpec::address) > 0) return;
    EXPECT_THAT(loop.run(provider_as<SpecCheck>().check_spec(bad, {})), FailsWith(code, words));
  };
  const auto invalid = Code::invalid_argument;
  refuses([](auto& bad) { bad.image = "in:tiny"; }, invalid, "no image 'in:tiny'");
  refuses([](auto& bad) { bad.machine_type = "M1.TINY"; }, invalid, "no flavor 'M1.TINY'");
  refuses([](auto& bad) { bad.interfaces[0].subnet = "dual-v4"; }, invalid, "no subnet 'dual-v4'");
  refuses([](auto& bad) { bad.interfaces[0].address = "192.0.2.1"; }, invalid, "192.0.2.1");
  refuses([](auto& bad) { bad.interfaces.clear(); }, Code::ambiguous, network("dual"));
  refuses([](auto& bad) { bad.boot_volume = VolumeSpec{.size_gib = 1, .type = "gold"}; }, invalid,
          "gold");
  refuses([](auto& bad) { bad.zone = "az9"; }, invalid, "no zone 'az9'");
  refuses([](auto& bad) { bad.key_pair = "lost"; }, invalid, "no key pair 'lost'");
  refuses([](auto& bad) { bad.interfaces.push_back({.network = "dual", .address = "192.0.2.1"}); },
          invalid, "interfaces[1]");
  EXPECT_THAT(owned_kinds(), IsEmpty());
  EXPECT_THAT(loop.run(cloud.check_network("dual")), IsOk());
  EXPECT_THAT(loop.run(cloud.check_network("duel")), FailsWith(invalid));

  const auto orphan = fmt::format(
      R"({{"port":{{"name":"{0}-0","network_id":"{1}","description":"davit:{0}:machine"}}}})", name,
      network("private"));
  must(bed.request("POST", "network", "/v2.0/ports", parse_object(orphan)));
  EXPECT_THAT(owned_kinds(), ElementsAre(ResourceKind::port));
  const auto unmarked = make(
      "network", "/v2.0/ports",
      fmt::format(R"({{"port":{{"name":"{}-0","network_id":"{}"}}}})", name, network("private")));
  ASSERT_THAT(destroy_all(), IsOk());
  const auto left = must(bed.request("GET", "network", fmt::format("/v2.0/ports?name={}-0", name)));
  ASSERT_THAT(left.root()["ports"].items(), SizeIs(1));
  EXPECT_EQ(left.root()["ports"].items()[0]["id"].text(), unmarked);
}

}  // namespace
}  // namespace davit::testing
