#include <davit/cloud/security_group.hpp>

#include "balancer_fixture.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

class OctaviaOwnership : public OnFakeOctavia {
 protected:
  static void make_internal(Service& one) {
    one.spec.options["service.beta.kubernetes.io/openstack-internal-load-balancer"] = "true";
  }

  Service& joiner(const std::string& name, const Service& owner, int port) {
    return service(name, {{"load-balancer-id", owner.status.id}}, port);
  }

  void expect_taken_over(Service& one) {
    const auto id = one.status.id;
    const auto published = one.spec.published;
    fake.reset_request_counts();
    ASSERT_THAT(ensure(one), IsOk());
    EXPECT_EQ(fake.writes(), 0U);
    EXPECT_EQ(one.status.id, id);
    EXPECT_EQ(one.spec.published, published);
    EXPECT_THAT(one.warnings, IsEmpty());
  }

  void remake(Service& one) {
    const auto lost = one.status.id;
    fake.remove("loadbalancers", lost);
    ASSERT_THAT(ensure(one), IsOk());
    EXPECT_NE(one.status.id, lost);
  }

  /// As `davit orphans` does.
  void remove_as_orphan(const OwnerMark& mark) {
    Service orphan{.record = {.mark = mark}};
    for (const auto& [owner, part] : marked_parts()) {
      if (owner != mark) continue;
      orphan.record.parts.push_back({.kind = part.kind,
                                     .name = part.name,
                                     .id = part.id,
                                     .state = owned::Entry::State::present});
    }
    restart();
    EXPECT_THAT(remove(orphan), IsOk());
  }
};

TEST_F(OctaviaOwnership, TakesOverEachLayoutWithNoWrite) {
  run_upstream(service("now"));
  run_upstream(service("untagged"), true);
  run_upstream(service("oldest"), true, "auid2");
  for (auto& one : services) expect_taken_over(one);
  EXPECT_THAT(marked_parts(), IsEmpty());
}

TEST_F(OctaviaOwnership, RemovesWhatUpstreamMadeForAServiceThatIsDeletedDuringTheSwitch) {
  auto& web = service("web");
  run_upstream(web);
  by_hand("POST", "security-groups", R"({"security_group": {"name": "lb-sg-uid-0-shop-web"}})");
  EXPECT_THAT(remove(web), IsOk());
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, FollowsABalancerThatUpstreamReplacedMeanwhile) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  by_hand("DELETE", "floatingips/" + only("floatingips", "id"));
  by_hand("DELETE", "loadbalancers/" + web.status.id + "?cascade=true");
  run_upstream(web);
  web.record.recovered = false;
  expect_taken_over(web);
}

TEST_F(OctaviaOwnership, KeepsItsBalancerUnderAnotherClusterName) {
  auto& web = service("web");
  run_upstream(web);
  const auto address = web.spec.published.front();
  auto& copy = service("web", {{"load-balancer-id", web.status.id}});
  web.spec.cluster_name = copy.spec.cluster_name = "renamed";
  copy.record = {.mark = {"cluster-2", "copy"}, .recovered = true};
  EXPECT_THAT(ensure(copy),
              FailsWith(Code::failed_precondition, "this cluster is named 'renamed'"));

  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), address);
  make_internal(web);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(only("listeners", "name"), "listener_0_kube_service_trial_shop_web");
}

TEST_F(OctaviaOwnership, KeepsTwoClustersOfOneNameApart) {
  auto& first = service("web");
  run_upstream(first);
  auto& second = service("web");
  second.record.mark.cluster = "cluster-2";
  second.spec.members.pop_back();
  ASSERT_THAT(ensure(second), IsOk());
  EXPECT_NE(second.status.id, first.status.id);
  first.spec.options.clear();
  expect_taken_over(first);

  // Neither a finalizer, an id nor a record that was copied gives a third cluster the second's.
  auto& third = service("web", {{"load-balancer-id", second.status.id}});
  third.record = {.mark = {"cluster-3", "x"}, .parts = second.record.parts, .recovered = true};
  fake.reset_request_counts();
  EXPECT_THAT(ensure(third), FailsWith(Code::failed_precondition, "the mark of another cluster"));
  EXPECT_THAT(remove(third), IsOk());
  auto& mail = joiner("mail", second, 25);
  EXPECT_THAT(ensure(mail), FailsWith(Code::failed_precondition, "the mark of another cluster"));
  EXPECT_EQ(fake.writes(), 0U);
}

TEST_F(OctaviaOwnership, TellsUnmarkedNamesakesApartByThePublishedAddress) {
  auto& first = service("web");
  auto& second = service("web");
  run_upstream(first, true);
  run_upstream(second, true);
  const auto published = std::exchange(second.spec.published, {});
  EXPECT_THAT(ensure(second), FailsWith(Code::ambiguous, "load-balancer-id"));
  second.spec.published = published;
  expect_taken_over(second);
  expect_taken_over(first);
}

TEST_F(OctaviaOwnership, TrustsNoIdInARecord) {
  restart({{"manage-security-groups", "true"}});
  auto& web = service("web");
  run_upstream(web);
  ASSERT_THAT(ensure(web), IsOk());
  const auto with_web = project();
  auto& forger = service("forger");
  forger.record.parts = web.record.parts;
  auto& other = service("other");
  other.record.parts = web.record.parts;
  ASSERT_THAT(ensure(forger), IsOk());
  EXPECT_NE(forger.status.id, web.status.id);
  remove_together({&forger, &other});
  EXPECT_EQ(project(), with_web);
}

TEST_F(OctaviaOwnership, FindsItsBalancerAfterLosingARecordWithAnEarlierMark) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  web.record = {.mark = {"cluster-1", "restored"}, .recovered = true};
  expect_taken_over(web);
}

TEST_F(OctaviaOwnership, FindsItsBalancerAfterLosingARecordWithTheClustersAlias) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  web.record = {.mark = {"cluster-2", web.record.mark.owner}, .recovered = true};
  expect_taken_over(web);
}

TEST_F(OctaviaOwnership, OnlyEverDetachesAUsersFloatingIp) {
  const auto first = add_floating_ip("in our DNS");
  const auto second =
      add_floating_ip("Floating IP for Kubernetes external service shop/web from cluster trial");
  note_project();
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  const auto own = web.address();
  web.spec.address = IpAddress::parse(first);
  fake.inject({.method = "PUT", .path = "/floatingips", .status = 400, .skip = 1});
  EXPECT_FALSE(ensure(web));
  web.spec.address.reset();
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), own) << "an address is kept until its successor is attached";

  for (const auto& address : {first, second, first}) {
    web.spec.address = IpAddress::parse(address);
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_EQ(web.address(), address);
    EXPECT_THAT(values("floatingips", "floating_ip_address"), ElementsAre(first, second));
  }

  auto& late = service("late");
  late.spec.address = web.spec.address;
  EXPECT_THAT(ensure(late), FailsWith(Code::failed_precondition, "is attached to port"));
  late.spec.address = IpAddress::parse("203.0.113.250");
  EXPECT_THAT(ensure(late), FailsWith(Code::permission_denied, "has no floating IP 203.0.113.250"));
  web.spec.address = late.spec.address;
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), first);
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("the project has no such floating IP")));

  make_internal(web);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(values("floatingips", "port_id"), Each("null"));
}

TEST_F(OctaviaOwnership, NeverDeletesAFloatingIpThatUpstreamKeptFromANamesake) {
  const auto kept =
      add_floating_ip("Floating IP for Kubernetes external service shop/web from cluster trial");
  note_project();
  for (const bool named_to_the_end : {true, false}) {
    auto& web = service("web");
    web.spec.address = IpAddress::parse(kept);
    ASSERT_THAT(ensure(web), IsOk());
    if (!named_to_the_end) web.spec.address.reset();
    ASSERT_THAT(remove(web), IsOk());
    ASSERT_EQ(only("floatingips", "floating_ip_address"), kept);
  }
}

TEST_F(OctaviaOwnership, LeavesAKeptFloatingIpToTheUser) {
  auto& deleted = service("deleted", {{"keep-floatingip", "true"}});
  auto& internal = service("internal", {{"keep-floatingip", "yes"}});
  auto& vanished = service("vanished", {{"keep-floatingip", "true"}});
  ensure_together({&deleted, &internal, &vanished});
  const auto kept = deleted.status.address;
  ASSERT_THAT(remove(deleted), IsOk());
  make_internal(internal);
  ASSERT_THAT(ensure(internal), IsOk());
  remove_as_orphan(vanished.record.mark);
  EXPECT_THAT(values("floatingips", "port_id"), ElementsAre("null", "null", "null"));

  auto& again = service("deleted");
  again.spec.address = kept;
  ASSERT_THAT(ensure(again), IsOk());
  remove_together({&again, &internal});
  EXPECT_THAT(marked_parts(), IsEmpty());
  ASSERT_THAT(values("floatingips", "id"), SizeIs(3));
  for (const auto& id : values("floatingips", "id")) fake.remove("floatingips", id);
}

TEST_F(OctaviaOwnership, LeavesItsFloatingIpWhereAUserHasMovedIt) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  const auto id = only("floatingips", "id");
  const auto port = values("ports", "id").front();
  by_hand("PUT", "floatingips/" + id,
          fmt::format(R"({{"floatingip": {{"port_id": "{}"}}}})", port));
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "is attached to port " + port));
  ASSERT_THAT(remove(web), IsOk());
  EXPECT_EQ(only("floatingips", "port_id"), port);
  EXPECT_THAT(marked_parts(), IsEmpty());
  fake.remove("floatingips", id);
}

TEST_F(OctaviaOwnership, ListsItsPartsApartFromThoseOfInstances) {
  restart({{"manage-security-groups", "true"}});
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  const auto parts = marked_parts();
  ASSERT_THAT(parts, SizeIs(3));
  EXPECT_THAT(parts, Each(::testing::Key(web.record.mark)));
  EXPECT_EQ(parts[1].second.attached_to, web.status.id);
  EXPECT_THAT(sim.run(cloud.list_owned({})), IsOkAnd(IsEmpty()));
  EXPECT_THAT(sim.run(dynamic_cast<SecurityGroups&>(*provider).list_security_groups({})),
              IsOkAnd(IsEmpty()));
  remove_as_orphan(web.record.mark);
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, SharesABalancerUntilTheLastServiceLeaves) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  EXPECT_EQ(mail.address(), web.address());
  EXPECT_THAT(ensure(joiner("ssh", web, 22)),
              FailsWith(Code::failed_precondition, "max-shared-lb"));
  auto inside = web;
  make_internal(inside);
  EXPECT_THAT(ensure(inside), FailsWith(Code::failed_precondition, "cannot share"));

  ASSERT_THAT(remove(web), IsOk());
  ASSERT_THAT(ensure(mail), IsOk());
  EXPECT_EQ(mail.address(), web.address());
  EXPECT_EQ(only("pools", "name"), "pool_0_kube_service_trial_shop_mail");
  EXPECT_THAT(marked_parts(), ElementsAre(::testing::Key(mail.record.mark)));
  EXPECT_THAT(ensure(joiner("smtp", web, 25)),
              FailsWith(Code::already_exists, "listener_0_kube_service_trial_shop_mail"));
  auto& internal = joiner("internal", web, 26);
  make_internal(internal);
  EXPECT_THAT(ensure(internal), FailsWith(Code::failed_precondition, "cannot share"));
  ASSERT_THAT(remove(mail), IsOk());
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, LosesNothingWhenServicesJoinAndLeaveAtOnce) {
  restart({{"max-shared-lb", "4"}});
  for (const int update_seconds : {0, 2}) {
    fake.options().balancer_update_time = std::chrono::seconds(update_seconds);
    auto& web = service("web");
    ASSERT_THAT(ensure(web), IsOk());
    std::vector all{&joiner("a", web, 1), &joiner("b", web, 2), &joiner("c", web, 3)};
    ensure_together(all);
    EXPECT_THAT(values("members", "id"), SizeIs(8));
    EXPECT_THAT(fake.items("loadbalancers").at(0).at("tags").as_array(), SizeIs(8));
    all.push_back(&web);
    remove_together(all);
    EXPECT_EQ(project(), before);
  }
  EXPECT_THAT(sim.metrics(), Not(HasSubstr(R"(code="409")")));
}

TEST_F(OctaviaOwnership, CountsAnUntaggedOwnerWhenAnotherLeaves) {
  auto& web = service("web");
  run_upstream(web, true);
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  remove_as_orphan(mail.record.mark);
  expect_taken_over(web);
}

TEST_F(OctaviaOwnership, JoinsAndLeavesABalancerThatAUserMade) {
  const auto made = by_hand("POST", "loadbalancers",
                            fmt::format(R"({{"loadbalancer":
      {{"name": "mine", "vip_subnet_id": "{}", "tags": ["team"]}}}})",
                                        subnet));
  auto& web = service("web", {{"load-balancer-id", text_of(made, "id")}});
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "has no floating IP"));
  const auto address = add_floating_ip("mine", text_of(made, "vip_port_id"));
  note_project();
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), address);
  ASSERT_THAT(remove(web), IsOk());
  EXPECT_EQ(only("loadbalancers", "tags"), R"(["team"])");

  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  by_hand("PUT", "loadbalancers/" + mail.status.id, R"({"loadbalancer": {"tags": ["team"]}})");
  ASSERT_THAT(remove(mail), IsOk());
  EXPECT_THAT(values("listeners", "id"), IsEmpty()) << "although its tags were replaced";
}

TEST_F(OctaviaOwnership, PassesOnTheFloatingIpOfAServiceWithTheLongestName) {
  auto& web = service(std::string(63, 'w'));
  web.spec.namespace_name = std::string(63, 'n');
  web.record.mark = {std::string(36, 'c'), std::string(36, 'o')};
  ASSERT_THAT(ensure(web), IsOk());
  auto& mail = joiner("mail", web, 25);
  mail.record.mark.cluster = web.record.mark.cluster;
  ASSERT_THAT(ensure(mail), IsOk());
  ASSERT_THAT(remove(web), IsOk());
  ASSERT_THAT(remove(mail), IsOk());
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, ReleasesTheFloatingIpOfAnOwnerThatUpstreamRemoved) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  const auto listener = only("listeners", "id");
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  by_hand("DELETE", "listeners/" + listener);
  const auto tags =
      text::replace_all(only("loadbalancers", "tags"), "kube_service_trial_shop_web", "other");
  by_hand("PUT", "loadbalancers/" + web.status.id,
          fmt::format(R"({{"loadbalancer": {{"tags": {}}}}})", tags));
  ASSERT_THAT(remove(mail), IsOk());
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, PassesOnAFloatingIpThatIsOlderThanItsRemadeBalancer) {
  for (const bool adopted : {false, true}) {
    auto& web = service("web");
    if (adopted) run_upstream(web);
    ASSERT_THAT(ensure(web), IsOk());
    remake(web);
    auto& mail = joiner("mail", web, 25);
    ASSERT_THAT(ensure(mail), IsOk());
    ASSERT_THAT(remove(web), IsOk());
    auto& ssh = joiner("ssh", web, 22);
    ASSERT_THAT(ensure(ssh), IsOk());
    remove_together({&mail, &ssh});
    ASSERT_EQ(project(), before) << adopted;
  }
}

TEST_F(OctaviaOwnership, TakesAFloatingIpThatWasPassedOnToARemadeBalancer) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  ASSERT_THAT(remove(web), IsOk());
  ASSERT_THAT(ensure(mail), IsOk());
  remake(mail);
  EXPECT_EQ(mail.address(), web.address());
  ASSERT_THAT(remove(mail), IsOk());
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, KnowsUpstreamsFloatingIpOnARemadeBalancerWithoutARecord) {
  auto& web = service("web");
  run_upstream(web);
  ASSERT_THAT(ensure(web), IsOk());
  remake(web);
  web.record = {.mark = web.record.mark, .recovered = true};
  restart();
  ASSERT_THAT(remove(web), IsOk());
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaOwnership, PassesOnNoFloatingIpThatWasLentToARemadeBalancer) {
  const auto lent =
      add_floating_ip("Floating IP for Kubernetes external service shop/web from cluster trial");
  note_project();
  auto& web = service("web");
  web.spec.address = IpAddress::parse(lent);
  ASSERT_THAT(ensure(web), IsOk());
  remake(web);
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  ASSERT_THAT(remove(web), IsOk());
  ASSERT_THAT(remove(mail), IsOk());
  EXPECT_EQ(only("floatingips", "floating_ip_address"), lent);
}

TEST_F(OctaviaOwnership, MovesWhereItsAnnotationSays) {
  auto& web = service("web");
  auto& mail = service("mail");
  ensure_together({&web, &mail});
  mail.annotate("load-balancer-id", web.status.id);
  EXPECT_THAT(ensure(mail), FailsWith(Code::already_exists, "port 80"));
  EXPECT_THAT(values("floatingips", "id"), SizeIs(2));

  mail.spec.ports = {{"TCP", 25, 30025}};
  ASSERT_THAT(ensure(mail), IsOk());
  EXPECT_EQ(only("loadbalancers", "id"), web.status.id);
  EXPECT_EQ(only("floatingips", "floating_ip_address"), mail.address());

  const auto shared = web.status;
  web.spec.options.clear();
  mail.spec.options.clear();
  ensure_together({&web, &mail});
  EXPECT_EQ(web.status, shared);
  EXPECT_NE(mail.status.id, shared.id);
  EXPECT_THAT(values("listeners", "protocol_port"), ElementsAre("80", "25"));

  mail.annotate("load-balancer-id", shared.id);
  ASSERT_THAT(ensure(mail), IsOk());
  EXPECT_EQ(mail.status, shared);
}

TEST_F(OctaviaOwnership, PutsBackTheTagsOfASharedBalancer) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  const auto shared = project();
  for (const auto* left : {"", R"("kube_service_trial_shop_mail")"}) {
    by_hand("PUT", "loadbalancers/" + web.status.id,
            fmt::format(R"({{"loadbalancer": {{"tags": [{}]}}}})", left));
    ASSERT_THAT(ensure(web), IsOk());
    ASSERT_THAT(ensure(mail), IsOk());
    EXPECT_THAT(only("loadbalancers", "tags"),
                AllOf(HasSubstr("shop_web"), HasSubstr("shop_mail")));
    EXPECT_EQ(project(), shared);
  }
}

TEST_F(OctaviaOwnership, TakesOverBothServicesOfASharedBalancer) {
  auto& web = service("web");
  run_upstream(web);
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  by_hand("PUT", "loadbalancers/" + web.status.id, R"({"loadbalancer":
      {"tags": ["kube_service_trial_shop_web", "kube_service_trial_shop_mail"]}})");
  mail.record = {.mark = {"cluster-1", "anew"}, .recovered = true};
  expect_taken_over(mail);
  expect_taken_over(web);
  ASSERT_THAT(remove(web), IsOk());
  expect_taken_over(mail);
}

TEST_F(OctaviaOwnership, DeletesABrokenSharedBalancerOnceAllItsServicesLeave) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  auto& mail = joiner("mail", web, 25);
  ASSERT_THAT(ensure(mail), IsOk());
  fake.set_balancer_status(web.status.id, "ERROR");
  EXPECT_THAT(remove(web), FailsWith(Code::failed_precondition, "is in ERROR, and others use it"));
  EXPECT_THAT(remove(mail), IsOk());
}

}  // namespace
}  // namespace davit::testing
