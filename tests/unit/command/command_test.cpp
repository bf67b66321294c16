#include <set>

#include <gmock/gmock.h>

#include <davit/core/json.hpp>
#include <davit/core/text.hpp>
#include <davit/core/version.hpp>
#include <davit/kit/yaml.hpp>

#include "support/davit_program.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

MATCHER_P2(Exits, status, output_matcher, "") {
  *result_listener << "status " << arg.exit_code << " after:\n" << arg.output << arg.errors;
  return arg.exit_code == status && ::testing::Value(arg.output, output_matcher);
}

ProcessResult davit_with(const Words& arguments) { return run_to_end(davit_command(arguments)); }

TEST(Command, TheDemoInitializesThroughConflictsWithOneCloudCall) {
  EXPECT_THAT(davit_with({"demo", "--nodes", "12"}),
              Exits(0, AllOf(HasSubstr("fake:///vm-00010"), HasSubstr("and 2 more"),
                             ContainsRegex("cloud +find_many +1\n"),
                             ContainsRegex("conflict\\) +3\n"), HasSubstr("shutdown"))));
}

TEST(Command, TheDemoReplacesTheMachineOfASickNode) {
  EXPECT_THAT(davit_with({"demo"}), Exits(0, ContainsRegex("NodeNotReady.*vm-00004 +Ready")));
}

TEST(Command, PrintsItsVersionProvidersAndManifests) {
  EXPECT_THAT(davit_with({"--version"}), Exits(0, fmt::format("davit {}\n", version)));
  EXPECT_THAT(davit_with({"providers"}),
              Exits(0, ContainsRegex("openstack +.*floating_ips.*routes,load_balancers")));
  EXPECT_THAT(davit_with({"manifests"}),
              Exits(0, AllOf(HasSubstr("davit:nodes"), Not(HasSubstr("kind: Deployment")))));
}

TEST(Command, TheManifestsCreateNothingInACloudAndCanBeNarrowed) {
  const auto all = davit_with({"manifests"}).output;
  std::set<std::string_view> kinds;
  for (const auto line : text::split(all, '\n')) {
    if (line.starts_with("kind: ")) kinds.insert(line.substr(6));
  }
  EXPECT_THAT(kinds, ::testing::IsSubsetOf(
                         {"ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "List",
                          "Role", "RoleBinding", "ServiceAccount", "ValidatingAdmissionPolicy",
                          "ValidatingAdmissionPolicyBinding"}));
  EXPECT_THAT(davit_with({"manifests", "--only=nodes"}),
              Exits(0, AllOf(HasSubstr("ServiceAccount"), HasSubstr("nodes/status"),
                             Not(HasSubstr("secrets")))));
  const auto both = davit_with({"manifests", "--only=nodes", "--only=machines"});
  EXPECT_THAT(both, Exits(0, AllOf(HasSubstr("davit:nodes"), HasSubstr("machines.davit.dev"),
                                   Not(HasSubstr("nodeshadows.davit.dev")))));
  EXPECT_THAT(davit_with({"manifests", "--only=machines,nodes"}), Exits(0, both.output));
}

void expect_descriptions(const kit::yaml::Node& schema, const std::string& path) {
  for (const auto& field : schema["properties"].children) {
    EXPECT_NE(field["description"].text, "") << path << '.' << field.key;
    expect_descriptions(field["items"].is_null() ? field : field["items"], path + '.' + field.key);
  }
}

TEST(Command, TheCrdsDescribeEveryField) {
  const auto documents = text::replace_all(davit_with({"manifests", "crds"}).output, "---\n", "\f");
  const auto crds = text::split(std::string_view(documents).substr(1), '\f');
  EXPECT_EQ(crds.size(), 10);
  for (const auto text : crds) {
    const auto crd = kit::yaml::parse(text, "crds").value();
    const auto& schema = crd["spec"]["versions"].children.at(0)["schema"]["openAPIV3Schema"];
    EXPECT_FALSE(schema["properties"]["status"].is_null());
    expect_descriptions(schema, crd["metadata"]["name"].text);
  }
}

TEST(Command, WrongUsageNamesTheFlagAndWhatWasExpected) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "a command is needed"},
      {{"manger"}, "unexpected argument 'manger'"},
      {{"manager", "--leder-elect"}, "unknown flag '--leder-elect'"},
      {{"manager", "--leader-elect=maybe"}, "--leader-elect is 'maybe': expected true or false"},
      {{"manager", "--leader-elect", "false"}, "unexpected argument 'false'"},
      {{"manager", "--node-monitor-period=5"}, "expected a duration"},
      {{"manager", "--node-monitor-period=0s"}, "expected at least"},
      {{"manager", "--node-deletion-grace=-1m"}, "expected at least 0s"},
      {{"manager", "--node-deletion-limit=120%"}, "such as 3,10%"},
      {{"manager", "--secure-port=70000"}, "from 0 to 65535"},
      {{"manager", "--node-selector=a in"}, "--node-selector"},
      {{"manager", "--tls-min-version=1.3"}, "expected VersionTLS12 or VersionTLS13"},
      {{"manager", "--tls-curve-preferences=23,X25519"}, "such as 23,29"},
      {{"manager", "--tls-sni-cert-key=a.crt"}, "expected CERT,KEY"},
      {{"manager", "--authorization-always-allow-paths=/*/a"}, "only at the end"},
      {{"manager", "--cloud=openstack:east.conf"}, "expected NAME=PROVIDER:CONFIG"},
      {{"manager", "--cloud=east=:east.conf"}, "expected NAME=PROVIDER:CONFIG"},
      {{"manager", "--cloud=east=fake:"}, "expected a file after ':'"},
      {{"manager", "--cloud=far east=fake"}, "'far east' cannot name a cloud"},
      {{"manager", "--cloud=a=fake", "--cloud=a=fake"}, "an earlier cloud is named 'a' too"},
      {{"manifests", "--only="}, "expected one of"},
      {{"demo", "--nodes=0"}, "from 1 to"},
      {{"instance", "get"}, "INSTANCE is required"},
      {{"instance", "delete", ""}, "INSTANCE: it is empty"},
      {{"manifests", "rbak"}, "expected one of crds, rbac, deployment, agent, not 'rbak'"},
      {{"updates", "paws"}, "unexpected argument 'paws'"},
      {{"updates", "pin"}, "VERSION is required"},
      {{"updates", "pin", ""}, "VERSION: it is empty"},
      {{"updates", "unpin", "2"}, "unexpected argument '2'"},
  };
  for (const auto& [words, text] : cases) EXPECT_THAT(davit_with(words), Exits(2, HasSubstr(text)));
}

TEST(Command, ANamedCloudIsOpenedOrItsFaultIsNamed) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"manager", "--cloud=a=fake", "--cloud-provider=fake"}, "in place of --cloud-provider"},
      {{"manager", "--cloud=a=fake", "--cloud=b=fak"}, "--cloud=b: unknown cloud provider 'fak'"},
      {{"orphans", "--cloud=a=fake:/no/such:file"}, "/no/such:file"},
      {{"instance", "list", "--cloud=a=fake", "--cloud=b=fake"},
       "one cloud, and --cloud gives a, b"},
      {{"doctor", "--cloud=a=fake", "--cloud=b=fake", "--kubeconfig=/no/such/file"}, "region-1/b"},
  };
  for (const auto& [words, text] : cases) EXPECT_THAT(davit_with(words), Exits(1, HasSubstr(text)));
}

TEST(Command, TakesGosSpellings) {
  EXPECT_THAT(davit_with({"manager", "--cloud_provider", "fake", "--cloud-config=", "-v=2", "--v",
                          "4", "--leader-elect=F", "--leader-elect", "--profiling=false",
                          "--node-status-update-frequency=1h2m3.5s", "--controllers", "-route",
                          "--controllers=cloud-node-controller", "--kubeconfig=/no/such/file"}),
              Exits(1, AllOf(HasSubstr("--profiling has no meaning"), HasSubstr("/no/such/file"))));
}

TEST(Command, TakesEveryFlagOfTheOpenStackAndAwsManagers) {
  constexpr std::string_view flags =
      "allocate-node-cidrs allow-untagged-cloud authentication-kubeconfig=k "
      "authentication-skip-lookup authentication-token-webhook-cache-ttl=0s "
      "authentication-tolerate-lookup-failure=true "
      "authorization-always-allow-paths=/healthz,/readyz,/livez authorization-kubeconfig=k "
      "authorization-webhook-cache-authorized-ttl=10s "
      "authorization-webhook-cache-unauthorized-ttl=10s bind-address=127.0.0.1 cert-dir= "
      "cidr-allocator-type=RangeAllocator client-ca-file=c cloud-config= cloud-provider=fake "
      "cluster-cidr=10.0.0.0/8 cluster-name=c concurrent-node-status-updates=0 "
      "concurrent-node-syncs=1 concurrent-service-syncs=1 configure-cloud-routes=false "
      "contention-profiling controller-start-interval=0s controllers=*,-tagging "
      "disable-http2-serving enable-leader-migration external-cloud-volume-plugin= "
      "feature-gates=A=true http2-max-streams-per-connection=0 kube-api-burst=30 "
      "kube-api-content-type=application/json kube-api-qps=20 leader-elect "
      "leader-elect-lease-duration=15s leader-elect-renew-deadline=10s "
      "leader-elect-resource-lock=leases leader-elect-resource-name=a "
      "leader-elect-resource-namespace=a leader-elect-retry-period=2s leader-migration-config= "
      "log-flush-frequency=5s log-json-info-buffer-size=0 log-json-split-stream "
      "log-text-info-buffer-size=0 log-text-split-stream logging-format=text master= "
      "min-resync-period=12h node-monitor-period=5s node-status-update-frequency=5m "
      "node-sync-period=0s permit-address-sharing permit-port-sharing profiling "
      "requestheader-allowed-names=a requestheader-client-ca-file=c "
      "requestheader-extra-headers-prefix=x requestheader-group-headers=x "
      "requestheader-uid-headers=x requestheader-username-headers=x resources=instance "
      "route-reconciliation-period=10s secure-port=0 tagging-controller-burst-limit=1 "
      "tagging-controller-concurrent-node-syncs=1 tagging-controller-enable-batching "
      "tagging-controller-rate-limit=0.5 tags=a=b tls-cert-file=c "
      "tls-cipher-suites=TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305 tls-curve-preferences=23,4588 "
      "tls-min-version=VersionTLS10 tls-private-key-file=k tls-sni-cert-key=c,k:*.a.test,a.test "
      "use-service-account-credentials user-agent=a v=2 version=false vmodule=a=1 "
      "webhook-bind-address=0.0.0.0 webhook-cert-dir= webhook-disable-http2-serving "
      "webhook-secure-port=0 webhook-tls-cert-file=c webhook-tls-cipher-suites=a "
      "webhook-tls-curve-preferences=23 webhook-tls-min-version=VersionTLS13 "
      "webhook-tls-private-key-file=k webhook-tls-sni-cert-key=c,k webhooks=-a";
  Words words{"manager", "", "--kubeconfig=/no/such/file"};
  for (const auto flag : text::split(flags, ' ')) words.push_back(fmt::format("--{}", flag));
  // The kubeconfig is read once all else has been accepted.
  EXPECT_THAT(davit_with(words),
              Exits(1, AllOf(HasSubstr("/no/such/file"), HasSubstr("no migration lease is taken"),
                             HasSubstr("act as the manager's own account"))));
  EXPECT_THAT(davit_with({"manager", "--version=raw"}), Exits(0, HasSubstr(std::string(version))));
}

TEST(Command, ABadRouteFlagEndsAManagerThatHasTheController) {
  const auto manager = [](const std::string& controllers, const std::string& flag) {
    return davit_with({"manager", "--cloud-provider=fake", "--kubeconfig=/no/such/file",
                       "--cluster-cidr=10.244.0.0/16", "--controllers=" + controllers, flag});
  };
  for (const std::string name : {"--cluster-cidr", "--route-reconciliation-period"}) {
    EXPECT_THAT(manager("node-route-controller", name + "=x"), Exits(1, HasSubstr(name)));
    EXPECT_THAT(manager("*", name + "=x"), Exits(1, HasSubstr(name)));
    EXPECT_THAT(manager("*,-route", name + "=x"), Exits(1, HasSubstr("/no/such/file")));
  }
}

TEST(Command, TheManagerRefusesWhatItCannotDo) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--controllers=cloud-node,tagging", "no 'tagging' controller"},
      {"--concurrent-service-syncs=0", "expected 1 or more"},
      {"--controllers=cloud-nod", "known ones: cloud-node,"},
      {"--controllers=-cloud-node", "leaves none"},
      {"--leader-elect-renew-deadline=20s", "must exceed the renew deadline"},
      {"--cloud-provider=gce", "unknown cloud provider 'gce'"},
      {"--cloud-provider=", "--cloud-provider is needed"},
  };
  for (const auto& [flag, text] : cases) {
    EXPECT_THAT(davit_with({"manager", flag}), Exits(1, HasSubstr(text)));
  }
}

class InstanceCommand : public ::testing::Test {
 protected:
  ProcessResult instance(Words words) {
    words.insert(words.begin(), {"instance", "--cloud-provider=fake", "--cloud-config", names});
    return davit_with(words);
  }

  TempDir files;
  std::string names = files.write("names", "web\nno\ntwin\ntwin\nbell\x1b[2J\n");
};

TEST_F(InstanceCommand, ListsAsATableJsonOrYaml) {
  EXPECT_THAT(instance({"list"}),
              Exits(0, AllOf(ContainsRegex("web +vm-00001 +running"), Not(HasSubstr("\x1b")))));
  EXPECT_THAT(instance({"list", "-o", "yaml"}), Exits(0, HasSubstr("name: \"no\"")));
  const auto listed = json::Document::parse(instance({"list", "-ojson", "--name=TWIN"}).output);
  ASSERT_TRUE(listed);
  EXPECT_EQ(listed->root().items().size(), 2);
}

TEST_F(InstanceCommand, ShowsNamesAsTextAndCutsLongOnesInTables) {
  const std::string name = "a\u009B2J\u202Eb\u202C";
  const std::string shown = R"(a\u009b2J\u202eb\u202c)";
  names = files.write("names", name + "\n" + std::string(1'000'000, 'x') + "\nweb\n");
  const auto table = instance({"list"}).output;
  EXPECT_THAT(table, AllOf(HasSubstr(shown), ContainsRegex("xxx\\.\\.\\. +vm-00002")));
  EXPECT_LT(table.size(), 1000U);
  EXPECT_THAT(instance({"get", name + "?"}), Exits(1, HasSubstr(shown)));
  EXPECT_THAT(instance({"get", name, "-oyaml"}), Exits(0, HasSubstr("\\u202eb\\u202c\"")));
  const auto as_json = instance({"get", name, "-ojson"}).output;
  EXPECT_THAT(as_json, HasSubstr(shown));
  const auto parsed = json::Document::parse(as_json).value();
  EXPECT_EQ(parsed.root()["name"].text(), name);
}

TEST_F(InstanceCommand, FindsByNameIdOrProviderId) {
  for (const auto* reference : {"web", "vm-00001", "fake:///vm-00001"}) {
    EXPECT_THAT(instance({"stop", reference}), Exits(0, ContainsRegex("web +vm-00001 +stopped")));
  }
  EXPECT_THAT(instance({"get", "we"}), Exits(1, HasSubstr("no instance")));
  EXPECT_THAT(instance({"get", "aws:///a/i-1"}), Exits(1, HasSubstr("provider 'aws'")));
}

TEST_F(InstanceCommand, RebootsAndPrintsTheConsole) {
  EXPECT_THAT(instance({"reboot", "web", "--hard"}), Exits(0, ContainsRegex("vm-00001 +running")));
  EXPECT_THAT(instance({"reboot", "web", "--wait=false"}),
              Exits(0, ContainsRegex("vm-00001 +rebooting")));
  EXPECT_THAT(instance({"console", "web"}), Exits(0, "login: \n"));
  EXPECT_THAT(instance({"console", "web", "-ojson"}),
              Exits(0, HasSubstr(R"("output": "login: ")")));
}

TEST_F(InstanceCommand, DeletesOnlyWhatIsNamedBeyondDoubt) {
  EXPECT_THAT(instance({"delete", "web"}), Exits(0, HasSubstr("deleted")));
  EXPECT_THAT(instance({"delete", "WEB"}), Exits(1, HasSubstr("did you mean 'web'")));
  EXPECT_THAT(instance({"delete", "twin"}), Exits(1, HasSubstr("vm-00003, vm-00004")));
}

TEST_F(InstanceCommand, CreatesUnlessTheNameIsTakenOrAFieldIsNotHonoured) {
  EXPECT_THAT(instance({"create", "new", "--image=i", "--flavor=big", "--floating-ip=public"}),
              Exits(0, ContainsRegex("running +big +zone-a +10[.0-9]+,100")));
  EXPECT_THAT(instance({"create", "web", "--image=i", "--flavor=f"}),
              Exits(1, HasSubstr("already")));
  EXPECT_THAT(instance({"create", "new", "--image=i", "--flavor=f", "--option=a=b"}),
              Exits(1, HasSubstr("field options")));
}

}  // namespace
}  // namespace davit::testing
