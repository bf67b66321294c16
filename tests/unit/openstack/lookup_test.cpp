#include <davit/cloud/paged_lookup.hpp>

#include "fixture.hpp"
#include "support/slow_cloud.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Optional;
using ::testing::Property;
using ::testing::SizeIs;
using ::testing::StartsWith;

class OpenStackLookup : public OnFakeOpenStack {
 protected:
  std::vector<std::string> add_servers(int count) {
    std::vector<std::string> ids;
    ids.reserve(count);
    for (int at = 0; at < count; ++at) ids.push_back(fake.add_server(fmt::format("n-{}", at)));
    return ids;
  }

  std::vector<Result<Lookup>> find_all(const std::vector<std::string>& ids) {
    std::vector<Task<Lookup>> lookups;
    lookups.reserve(ids.size());
    for (const auto& id : ids) lookups.push_back(cloud.find(server_id(id)));
    return run_together(std::move(lookups));
  }

  /// The id of the server of each name, or the error.
  std::vector<std::string> ids_named(const std::vector<std::string>& names) {
    std::vector<Task<std::optional<InstanceStatus>>> lookups;
    lookups.reserve(names.size());
    for (const auto& name : names) lookups.push_back(cloud.find_by_name(name));
    std::vector<std::string> ids;
    for (const auto& found : run_together(std::move(lookups))) {
      if (!found) {
        ids.push_back(found.error().message);
      } else {
        ids.push_back(found->has_value() ? found->value().identifier().id : "");
      }
    }
    return ids;
  }

  /// Does `change` once, between a brief list and the first page after it.
  void before_a_page(std::function<void()> change) {
    fake.override_replies([this, change](Route /*route*/, const http::Request& request) {
      if (request.url.contains("/detail") && request.url.contains("limit=")) {
        fake.override_replies({});
        change();
      }
      return Intercepted();
    });
  }

  /// The id of the server that `find_by_name` gives; empty for none.
  std::string id_named(const std::string& name) {
    const auto found = value_of(sim.run(cloud.find_by_name(name)));
    return found ? found->identifier().id : "";
  }

  [[nodiscard]] std::size_t requests_after_set_up() const {
    return fake.requests() - fake.requests(Route::login) - fake.requests(Route::discovery);
  }
};

TEST_F(OpenStackLookup, ReportsWhatNovaShows) {
  const auto id = fake.add_server("worker");
  const auto fields = status_of(id).fields();
  EXPECT_EQ(fields.identifier.provider_id(), "openstack:///" + id);
  EXPECT_EQ(fields.identifier.scope, (Scope{"RegionOne", "project-a"}));
  EXPECT_EQ(fields.name, "worker");
  EXPECT_EQ(fields.machine_type, "m1.small");
  EXPECT_EQ(fields.zone, "az1");

  using enum InstanceState;
  for (const auto& [word, state] :
       std::map<std::string, InstanceState>{{"ACTIVE", running},
                                            {"BUILD", pending},
                                            {"SHUTOFF", stopped},
                                            {"ERROR", failed},
                                            {"SOFT_DELETED", deleting},
                                            {"PAUSED", other},
                                            {"SHELVED_OFFLOADED", other},
                                            {"NEWLY_INVENTED", other}}) {
    fake.set_status(id, word);
    EXPECT_EQ(status_of(id).state(), state) << word;
  }
  fake.remove_server(id);
  EXPECT_THAT(find(id), IsAbsent());
}

TEST_F(OpenStackLookup, OnlyNovasOwnNotFoundForThatServerIsAbsence) {
  const auto id = fake.add_server("worker");
  for (const auto* body :
       {"<html><h1>404 Not Found</h1></html>", "", R"({"message":"no Route matched"})",
        R"({"itemNotFound":{"code":404,"message":"The resource could not be found."}})",
        R"({"itemNotFound":{"code":404,"message":"Instance other could not be found."}})"}) {
    answer(Route::get_server, response_of(404, body));
    EXPECT_THAT(find(id), FailsWith(Code::bad_reply, "404")) << body;
    EXPECT_THAT(sim.run(cloud.destroy(server_id(id))), Not(IsOk())) << body;
  }
  for (const auto* body : {"<html>Please sign in</html>", "{}", R"({"server":{"id":"other"}})"}) {
    answer(Route::get_server, response_of(200, body));
    EXPECT_THAT(find(id), FailsWith(Code::bad_reply)) << body;
  }
}

TEST_F(OpenStackLookup, AProxyThatAnswers404ToEveryComputePathIsSurvived) {
  const auto id = fake.add_server("worker");
  fake.override_replies([](Route /*route*/, const http::Request& request) {
    return request.url.contains("/compute") ? Intercepted(response_of(404, "<html>"))
                                            : std::nullopt;
  });
  EXPECT_THAT(find(id), FailsWith(Code::bad_reply, "proxy"));
  fake.override_replies({});
  EXPECT_EQ(status_of(id).fields().machine_type, "m1.small");
}

TEST_F(OpenStackLookup, AListThatIsNotFoundOrMalformedIsAnError) {
  const auto id = fake.add_server("worker");
  const auto not_found = response_of(404, R"({"itemNotFound":{"message":"Not found."}})");
  for (const auto& reply :
       {not_found, response_of(200, "{}"), response_of(200, R"({"servers":[1]})"),
        response_of(200, R"({"servers":[{}]})"), response_of(200, R"({"servers":[)")}) {
    answer(Route::list_servers, reply);
    EXPECT_THAT(sim.run(cloud.list({})), FailsWith(Code::bad_reply)) << reply.body;
    EXPECT_THAT(sim.run(cloud.find_by_name("worker")), FailsWith(Code::bad_reply)) << reply.body;
  }
  answer(Route::ports, not_found);
  EXPECT_THAT(find(id), FailsWith(Code::bad_reply));
}

TEST_F(OpenStackLookup, CredentialsOfAnotherProjectSayNotMineUntilTheyAreSwappedBack) {
  const auto id = status_of(fake.add_server("worker")).identifier();
  const auto use_project = [&](const std::string& project) {
    fake.options().project = project;
    config = fake.config();
    sim.run_for(6s);
  };
  use_project("project-b");
  EXPECT_THAT(sim.run(cloud.find(id)), IsNotMine());
  EXPECT_THAT(sim.run(provider->find(id)), IsNotMine());
  EXPECT_THAT(sim.run(provider->destroy(id)), FailsWith(Code::not_mine));
  use_project("project-a");
  EXPECT_THAT(sim.run(cloud.find(id)), IsPresent());
}

TEST_F(OpenStackLookup, AProjectThatChangesDuringALookupIsNoAbsence) {
  const auto id = status_of(fake.add_server("worker")).identifier();
  fake.options().project = "project-b";
  fake.revoke_tokens();
  EXPECT_THAT(sim.run(cloud.find(id)), IsNotMine());
}

TEST_F(OpenStackLookup, AnAdministratorLeavesOtherProjectsServersAlone) {
  fake.options().project = "project-b";
  const auto id = fake.add_server("theirs");
  fake.options().project = "project-a";
  fake.options().admin = true;
  EXPECT_THAT(find(id), IsNotMine());
  EXPECT_THAT(sim.run(cloud.destroy(server_id(id))), FailsWith(Code::not_mine));
  EXPECT_THAT(fake.items("servers"), SizeIs(1));
}

TEST_F(OpenStackLookup, AnotherRegionIsNotMineAndCostsNoRequest) {
  const auto id = fake.add_server("worker");
  const auto in_region = [&](std::string_view region) {
    return value_of(InstanceIdentifier::parse(fmt::format("openstack://{}/{}", region, id)));
  };
  EXPECT_THAT(sim.run(cloud.find(in_region("RegionTwo"))), IsNotMine());
  EXPECT_THAT(sim.run(cloud.destroy(in_region("RegionTwo"))), FailsWith(Code::not_mine));
  EXPECT_EQ(requests_after_set_up(), 0);
  EXPECT_THAT(sim.run(cloud.find(in_region("RegionOne"))), IsPresent());

  config.regional_provider_ids = true;
  sim.run_for(6s);
  EXPECT_EQ(status_of(id).identifier().provider_id(), "openstack://RegionOne/" + id);
}

TEST_F(OpenStackLookup, ANameMatchesWholeAndAsText) {
  fake.add_server("pool-12");
  fake.add_server("dbxa");
  for (const auto* name : {"pool-1", "db.a", ".*", "dbxa|x", "(", "pool-12&limit=1"}) {
    EXPECT_EQ(id_named(name), "") << name;
  }
  for (const auto* name : {"a|b", "c[0]+", R"(d\e)", "f g&h=#%", "größe"}) {
    const auto id = fake.add_server(name);
    EXPECT_EQ(id_named(name), id) << name;
  }
}

TEST_F(OpenStackLookup, AListByShortNameAsksNovaForThoseAlone) {
  for (const auto* name : {"CP-0.novalocal", "cp-01", "web"}) fake.add_server(name);
  record_requests();
  EXPECT_THAT(sim.run(cloud.list({.short_name = "cp-0"})), IsOkAnd(SizeIs(1)));
  EXPECT_THAT(
      sent, ::testing::Contains(::testing::Field(&http::Request::url, HasSubstr("detail?name="))));
}

TEST_F(OpenStackLookup, AnExactNameBeatsOneInAnotherCase) {
  const auto upper = fake.add_server("Worker");
  EXPECT_EQ(id_named("worker"), upper);
  const auto exact = fake.add_server("worker");
  EXPECT_EQ(id_named("worker"), exact);
}

TEST_F(OpenStackLookup, TwoServersOfOneNameAreAnErrorThatListsBoth) {
  const auto one = fake.add_server("pool-3");
  const auto other = fake.add_server("pool-3");
  EXPECT_THAT(sim.run(cloud.find_by_name("pool-3")),
              AllOf(FailsWith(Code::ambiguous, one), FailsWith(Code::ambiguous, other)));
}

TEST_F(OpenStackLookup, AFailedPageIsAnErrorAndNeverAShortList) {
  add_servers(5);
  fake.options().page_size = 2;
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(SizeIs(5)));
  fake.override_replies([](Route /*route*/, const http::Request& request) {
    return request.url.contains("marker=") ? Intercepted(response_of(500)) : std::nullopt;
  });
  EXPECT_THAT(sim.run(cloud.list({})), FailsWith(Code::unavailable, "500"));
}

TEST_F(OpenStackLookup, AListWhoseMarkerWasDeletedBeginsAgain) {
  const auto ids = add_servers(5);
  fake.options().page_size = 2;
  fake.override_replies([&](Route /*route*/, const http::Request& request) {
    if (request.url.ends_with("marker=" + ids[1])) fake.remove_server(ids[1]);
    return Intercepted();
  });
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(SizeIs(4)));
}

TEST_F(OpenStackLookup, AnAbsenceDoesNotWaitForNeutronButAStatusDoes) {
  const auto ids = add_servers(20);
  const std::vector gone(ids.begin() + 1, ids.end());
  for (const auto& id : gone) fake.remove_server(id);

  fake.options().request_latency = 50ms;
  fake.options().route_latency[Route::ports] = 1h;
  EXPECT_THAT(find(gone[0]), IsAbsent());
  EXPECT_THAT(find_all(gone), Each(IsAbsent()));
  EXPECT_THAT(find(ids[0]), FailsWith(Code::deadline_exceeded));

  fake.options().route_latency.clear();
  answer(Route::ports, response_of(503));
  EXPECT_THAT(find(gone[0]), IsAbsent());
  EXPECT_THAT(sim.run(provider->list({.name = "n-1"})), IsOkAnd(SizeIs(0)));
  EXPECT_THAT(find(ids[0]), FailsWith(Code::unavailable, "503"));
}

TEST_F(OpenStackLookup, AnAbsenceAmongLiveServersIsFoundWhileNeutronIsDown) {
  const auto ids = add_servers(40);
  fake.remove_server(ids.back());
  const auto expect_one_absence = [&] {
    fake.reset_request_counts();
    auto lookups = find_all(ids);
    EXPECT_THAT(lookups.back(), IsAbsent());
    lookups.pop_back();
    EXPECT_THAT(lookups, Each(::testing::Not(IsOk())));
    // The one that is gone, and at most three probes.
    EXPECT_LE(fake.requests(Route::get_server), 4U);
  };
  fake.options().route_latency[Route::ports] = 1h;
  expect_one_absence();

  fake.options().route_latency.clear();
  auto refusal = response_of(503);
  answer(Route::ports, refusal);
  expect_one_absence();

  refusal.headers.set("Retry-After", "3600");
  answer(Route::ports, refusal);
  expect_one_absence();
  expect_one_absence();  // During the pause.
}

TEST_F(OpenStackLookup, AnIdInUpperCaseIsNoAbsence) {
  fake.add_raw_server(parse_object(R"({"id":"ab","status":"ACTIVE","tenant_id":"project-a"})"), {});
  EXPECT_THAT(sim.run(provider->find(server_id("AB"))), IsPresent());
}

TEST_F(OpenStackLookup, PagesThatNeverEndAreAnError) {
  answer(Route::list_servers,
         response_of(200, R"({"servers":[],"servers_links":[{"rel":"next","href":"?marker=a"}]})"));
  EXPECT_THAT(sim.run(cloud.list({})), FailsWith(Code::bad_reply, "never end"));
}

TEST_F(OpenStackLookup, NeitherAPageLinkNorARedirectLeadsToAnotherOrigin) {
  const auto ids = add_servers(3);
  fake.options().page_size = 2;
  std::vector<std::string> urls;
  fake.override_replies([&](Route route, const http::Request& request) -> Intercepted {
    urls.push_back(request.url);
    auto reply = route == Route::get_server ? response_of(302) : fake.serve(request);
    reply.headers.set("Location", "http://elsewhere.invalid/servers");
    const std::string link = R"("rel":"next","href":"http://)";
    if (const auto at = reply.body.find(link); at != std::string::npos) {
      reply.body.insert(at + link.size(), "not-");
    }
    return reply;
  });
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(SizeIs(3)));
  EXPECT_THAT(find(ids[0]), FailsWith(Code::bad_reply, "302"));
  EXPECT_THAT(urls, Each(StartsWith("http://openstack.invalid/")));
}

TEST_F(OpenStackLookup, AServerWhoseCellIsDownExistsAndHidesItsOwner) {
  fake.add_raw_server(parse_object(R"({"id":"a","status":"UNKNOWN","tenant_id":"project-a"})"), {});
  EXPECT_EQ(status_of("a").state(), InstanceState::other);
  const InstanceFilter ours{.owner = OwnerMark{"cluster", "machine"}};
  fake.add_port({{"id", "p"},
                 {"tenant_id", "project-a"},
                 {"device_id", "a"},
                 {"description", "davit:cluster:machine"}});
  EXPECT_THAT(sim.run(cloud.list(ours)), FailsWith(Code::unavailable, "cell"));
}

TEST_F(OpenStackLookup, OneLookupTakesTwoRequestsFromTheFirstOn) {
  const auto ids = add_servers(20);
  EXPECT_THAT(find(ids[0]), IsPresent());
  EXPECT_EQ(requests_after_set_up(), 2);
  fake.reset_request_counts();
  EXPECT_THAT(find(ids[1]), IsPresent());
  EXPECT_EQ(fake.requests(), 2);
  EXPECT_EQ(id_named("n-2"), ids[2]);
  EXPECT_EQ(fake.requests(), 4);
}

TEST_F(OpenStackLookup, WhatLookupsListDependsOnTheirNumberAndNotOnTheProject) {
  const auto ids = add_servers(2000);
  EXPECT_THAT(find_all({ids[0], ids[1000], ids[1999]}), Each(IsPresent()));
  EXPECT_EQ(requests_after_set_up(), 6);

  const std::vector last(ids.end() - 11, ids.end() - 1);
  EXPECT_THAT(find_all(last), Each(IsPresent()));
  EXPECT_EQ(fake.servers_listed(), 313) << "the brief list is given up";
  fake.reset_request_counts();
  EXPECT_THAT(find_all(last), Each(IsPresent()));
  EXPECT_EQ(fake.requests(), 3) << "their names are known by now";
  EXPECT_LE(fake.servers_listed(), 40);
}

TEST_F(OpenStackLookup, AThousandLookupsOnTheSlowCloudTakeTwoSeconds) {
  set_speed(fake, true);
  const auto ids = add_servers(1000);
  const auto began = sim.elapsed();
  std::vector<Task<void>> lookups;
  lookups.reserve(ids.size());
  for (const auto& id : ids) lookups.push_back(without_value(cloud.find(server_id(id))));
  EXPECT_THAT(sim.run(run_all(std::move(lookups))), IsOk());
  EXPECT_LT(sim.elapsed() - began, 2s);
  EXPECT_LE(fake.requests(), 30);
  EXPECT_EQ(fake.requests(Route::get_server) + fake.requests(Route::limits), 0);

  std::vector<std::string> names;
  while (names.size() < ids.size()) names.push_back(fmt::format("N-{}", names.size()));
  fake.reset_request_counts();
  EXPECT_EQ(ids_named(names), ids);
  EXPECT_LE(fake.requests(), 30);
}

TEST_F(OpenStackLookup, ABatchOfNamesFindsEachAsTextAndSeesNamesakes) {
  std::vector<std::string> names{"a-1", "a.1", "a_1", "A|1", "a]1", "aö1", "a", "a^1"};
  std::vector<std::string> ids;
  ids.reserve(names.size());
  for (const auto& name : names) ids.push_back(fake.add_server(name));
  EXPECT_EQ(ids_named(names), ids);

  const auto twin = fake.add_server("a-1");
  EXPECT_THAT(ids_named({"a-1", "a.1", "a_1", "a51"}),
              ElementsAre(AllOf(HasSubstr(ids[0]), HasSubstr(twin)), ids[1], ids[2], ""));
}

TEST_F(OpenStackLookup, WhatChangesAfterTheBriefListIsLookedUpSingly) {
  const auto ids = add_servers(6);
  // The hidden server shows in the page, and pushes the last one out.
  fake.hide(ids[1], sim.clock().after(1h));
  before_a_page([&] {
    fake.hide(ids[1], sim.clock().now());
    fake.rename("servers", ids[1], "n-5");
  });
  EXPECT_THAT(ids_named({"n-0", "n-2", "n-3", "n-4", "n-5"}),
              ElementsAre(ids[0], ids[2], ids[3], ids[4], HasSubstr("2 instances")));

  const std::vector rest(ids.begin() + 1, ids.end());
  cloud = Cloud(sim.context(), value_of(fake.provider()));
  before_a_page([&] { fake.remove_server(ids[0]); });  // The page's marker.
  EXPECT_THAT(find_all(rest), Each(IsPresent()));
}

TEST_F(OpenStackLookup, AServerThatHasLeftItsFilterIsNeitherAbsentNorShownAsItWas) {
  const auto ids = add_servers(8);
  for (const auto& id : ids) fake.set_status(id, "SHUTOFF");
  EXPECT_THAT(find_all(ids), Each(IsPresent()));
  fake.set_status(ids[0], "ACTIVE");
  fake.rename("servers", ids[1], "renamed");
  fake.remove_server(ids[2]);
  fake.reset_request_counts();

  const auto found = find_all(ids);
  EXPECT_EQ(std::get<InstanceStatus>(value_of(found[0])).state(), InstanceState::running);
  EXPECT_EQ(std::get<InstanceStatus>(value_of(found[1])).name(), "renamed");
  EXPECT_THAT(found[2], IsAbsent());
  EXPECT_EQ(fake.requests(Route::get_server), 3);
}

TEST_F(OpenStackLookup, AWholeListIsReadSideBySideAndLosesNoServer) {
  const auto ids = add_servers(1200);
  set_speed(fake, true);
  fake.options().page_size = 100;
  fake.hide(ids[200], sim.clock().after(1h));
  before_a_page([&] { fake.hide(ids[200], sim.clock().now()); });
  const auto began = sim.elapsed();
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(SizeIs(1199)));
  EXPECT_LT(sim.elapsed() - began, 6s) << "page by page it takes 9 s";
  EXPECT_EQ(fake.requests(Route::get_server), 1);
}

TEST_F(OpenStackLookup, AFullPageThatNovaHasShortenedIsNotTakenForTheLast) {
  const auto ids = add_servers(1001);
  const auto twin = fake.add_server("n-100");
  // A server that is being scheduled has taken two places in the first page.
  fake.override_replies([this](Route route, const http::Request& request) -> Intercepted {
    if (route != Route::list_servers || request.url.contains("marker=")) return std::nullopt;
    auto page = parse_object(fake.serve(request).body);
    if (page.erase("servers_links") > 0) page.at("servers").as_array().pop_back();
    return response_of(200, json::write(page));
  });
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(SizeIs(1002)));
  EXPECT_THAT(ids_named({"n-1", "n-2", "n-100", "n-1000"}),
              ElementsAre(ids[1], ids[2], AllOf(HasSubstr(ids[100]), HasSubstr(twin)), ids[1000]));
}

TEST_F(OpenStackLookup, AServerThatAListLeavesOutIsAskedForByItself) {
  const auto ids = add_servers(10);
  answer(Route::list_servers, response_of(200, R"({"servers":[]})"));
  EXPECT_THAT(find_all(ids), Each(IsPresent()));
  EXPECT_EQ(fake.requests(Route::list_servers), 1);
}

class LookupPlanning : public ::testing::Test {
 protected:
  LookupPlanning() {
    for (int at = 0; at < 1000; ++at) {
      list.entries.push_back({.id = std::to_string(at), .name = fmt::format("n{}", at)});
    }
  }

  /// Each page as "after+length", and then the ids that are looked up singly.
  [[nodiscard]] std::string plan_for(const std::vector<int>& places) const {
    FilteredBatch selection;
    for (const int place : places) selection.batch.ids.push_back(std::to_string(place));
    const auto plan = plan_lookups(selection, list, costs);
    std::string words;
    for (const auto& [page, batch] : plan.pages) {
      words += fmt::format("{}+{} ", page.after, page.length);
    }
    for (const auto& id : plan.singles.ids) words += fmt::format("({})", id);
    return words;
  }

  BriefList list{.complete = true};
  ListCosts costs{.brief = 0.002, .detailed = 0.07, .longest_page = 40};
};

TEST_F(LookupPlanning, APageIsReadOnlyWhereItIsCheaperThanSingleLookups) {
  EXPECT_EQ(plan_for({0, 1, 2, 3}), "+4 ");
  EXPECT_EQ(plan_for({100, 105, 110, 500, 900, 901, 2000}), "99+11 899+2 (2000)(500)");
  EXPECT_EQ(plan_for({0, 15, 30, 45}), "(0)(15)(30)(45)");
  costs.detailed = 0;
  EXPECT_EQ(plan_for({0, 15, 30, 45}), "+31 (45)");
  costs.detailed = 2;
  EXPECT_EQ(plan_for({0, 1, 2, 3}), "(0)(1)(2)(3)");
}

TEST_F(LookupPlanning, PagesGrowToTheLongest) {
  std::vector<int> places;
  while (places.size() < 130) places.push_back(static_cast<int>(places.size()));
  EXPECT_EQ(plan_for(places), "+15 14+29 43+40 83+40 123+6 ");
}

TEST_F(LookupPlanning, ANameNeedsACompleteListAndOnePlaceInIt) {
  list.entries[900].aliases = {"N3", "n900"};
  const FilteredBatch selection{.batch = {.names = {"N1", "n2", "n3", "n900", "none"}}};
  auto plan = plan_lookups(selection, list, costs);
  ASSERT_THAT(plan.pages, SizeIs(1));
  EXPECT_THAT(plan.pages[0].batch.names, ElementsAre("N1", "n2"));
  EXPECT_THAT(plan.singles.names, ElementsAre("n3", "n900"));
  EXPECT_THAT(plan.unlisted_names, ElementsAre("none"));

  list.complete = false;
  plan = plan_lookups(selection, list, costs);
  EXPECT_EQ(plan.singles, selection.batch);
  EXPECT_EQ(plan.pages.size() + plan.unlisted_names.size(), 0);
}

TEST_F(LookupPlanning, ABriefListMayCostASixteenthOfTheLookups) {
  EXPECT_EQ(brief_list_limit(3, costs), 0);
  EXPECT_EQ(brief_list_limit(10, costs), 313);
  EXPECT_EQ(brief_list_limit(10, {}), 1'000'000);
}

}  // namespace
}  // namespace davit::testing
