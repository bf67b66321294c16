#include <csignal>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using Route = FakeOpenStack::Route;

/// With a fake cloud, so that it can be made to misbehave.
class ManagerOperations : public OnRealKubernetes {
 protected:
  ManagerOperations() {
    openstack.options().password = "MARKED-password";
    cloud_config = files.write("cloud.conf", openstack.cloud_conf(cloud->url()));
  }

  [[nodiscard]] int free_port() const {
    return http::Url::parse(http::Server::listen(loop.context(), {}, nullptr).value()->url())->port;
  }

  /// Status 0 if there is no answer.
  http::Response fetch(std::string_view path) {
    return loop.run(https->send({.url = fmt::format("https://127.0.0.1:{}{}", port, path)}))
        .value_or(http::Response{.status = 0});
  }

  void join(const std::string& name) {
    openstack.add_server(name);
    add(NodeBuilder(name).uninitialized());
  }

  FakeOpenStack openstack{loop.context()};
  std::unique_ptr<http::Server> cloud =
      http::Server::listen(loop.context(), {}, openstack.handler()).value();
  EventLoop::Background serving = loop.start(cloud->run());
  int port = free_port();
  std::string port_flag = fmt::format("--secure-port={}", port);
  /// With the administrator's certificate, which may read the metrics.
  std::shared_ptr<http::Transport> https =
      http::make_transport(
          loop.context(),
          {.tls = {.client_certificate = read_file(bed().pki() / "admin.crt").value(),
                   .client_key = Secret(read_file(bed().pki() / "admin.key").value()),
                   .skip_verification = true}})
          .value();
};

TEST_F(ManagerOperations, StartsWithUpstreamsArgumentsServesItsEndpointsAndStopsCleanly) {
  Process manager(command(
      "manager", {"--v=1", "--cluster-name=prod", "--bind-address=127.0.0.1",
                  "--use-service-account-credentials=true", port_flag, "--log-format=json"}));
  join("web");
  ASSERT_TRUE(becomes_initialized("web")) << manager.output();
  ASSERT_TRUE(prints(manager, "Synced"));
  for (const auto* path : {"/livez", "/healthz", "/readyz"}) EXPECT_EQ(fetch(path).status, 200);
  EXPECT_THAT(fetch("/metrics").body,
              AllOf(HasSubstr("davit_nodes_initialized_total 1"), HasSubstr("davit_leader 1"),
                    HasSubstr("cluster=\"prod\"")));

  // A lookup that is never answered must not hold the stop up.
  openstack.options().request_latency = 1h;
  openstack.reset_request_counts();
  join("stuck");
  ASSERT_TRUE(eventually([&] { return openstack.requests() > 0; }));
  manager.signal(SIGTERM);
  // A stop that takes more than four seconds ends with another status.
  EXPECT_EQ(status_of(manager), 0) << manager.output();

  const auto log = manager.output();
  EXPECT_THAT(log, AllOf(HasSubstr("--use-service-account-credentials has no meaning"),
                         HasSubstr("stays off")));
  for (const auto line : text::split(text::trim(log), '\n')) {
    EXPECT_TRUE(json::Document::parse(line)) << line;
  }
  EXPECT_EQ(bed().kubectl({"get", "lease", "cloud-controller-manager", "-n", "kube-system",
                           "-ojsonpath={.spec.holderIdentity}"}),
            "");
  EXPECT_THAT(bed().kubectl({"describe", "node", "web"}), HasSubstr("Synced"));
}

TEST_F(ManagerOperations, ADryRunChangesNothing) {
  join("web");
  add(NodeBuilder("lost")
          .provider_id("openstack:///00000000-0000-4000-8000-00000000dead")
          .annotation(node::scope_annotation, "RegionOne/project-a"));
  const auto everything = [] { return bed().kubectl({"get", "nodes,events", "-oyaml"}); };
  const auto before = everything();
  const Process manager(
      command("manager", {"--dry-run", "--node-deletion-grace=0", "--node-monitor-period=200ms"}));

  ASSERT_TRUE(prints(manager, "(dry run) Node synced")) << manager.output();
  ASSERT_TRUE(prints(manager, "(dry run) Deleting the Node")) << manager.output();
  const auto lookups = openstack.requests(Route::get_server);
  ASSERT_TRUE(eventually([&] { return openstack.requests(Route::get_server) > lookups + 2; }));
  EXPECT_EQ(everything(), before);
  EXPECT_THAT(bed().kubectl({"get", "leases", "-n", "kube-system"}), Not(HasSubstr("cloud-")));
}

TEST_F(ManagerOperations, DoctorShowsWhatWouldHappenAndWhatIsMissing) {
  join("web");
  Process healthy(command("doctor", {}));
  EXPECT_EQ(status_of(healthy), 0) << healthy.output();
  EXPECT_THAT(healthy.output(),
              AllOf(HasSubstr("system:serviceaccount:kube-system:davit"), HasSubstr("project-a"),
                    HasSubstr("RegionOne"), HasSubstr(cloud->url() + "/compute"),
                    ContainsRegex("web +no +openstack:///[-0-9a-f]+ +ACTIVE +initialize")));
  EXPECT_THAT(get("web"), IsOkAnd(HasTaint(node::uninitialized_taint)));

  add(NodeBuilder("nameless").uninitialized());
  Process of_a_stray_node(command("doctor", {}));
  EXPECT_EQ(status_of(of_a_stray_node), 1);
  EXPECT_THAT(of_a_stray_node.output(), ContainsRegex("nameless.*PROBLEM: leave uninitialized"));

  openstack.options().password = "changed";
  Process of_no_rights(command("doctor", {"--kubeconfig", bed().controller_kubeconfig()}));
  EXPECT_EQ(status_of(of_no_rights), 1);
  EXPECT_THAT(of_no_rights.output(),
              AllOf(ContainsRegex("patch nodes/status +PROBLEM"), ContainsRegex("PROBLEM.*401")));
}

TEST_F(ManagerOperations, NoSecretShowsAtTheHighestLogLevelWhateverFails) {
  std::set<std::string> secrets{"MARKED"};
  std::optional<std::pair<Route, int>> refusal;
  int refused = 0;
  openstack.override_replies(
      [&](Route route, const http::Request& request) -> std::optional<Result<http::Response>> {
        const std::string token(request.headers.get("X-Auth-Token").value_or(""));
        if (!token.empty()) secrets.insert(token);
        if (!refusal || refusal->first != route) return std::nullopt;
        ++refused;
        if (refusal->second == 0) return fail(Code::unavailable, "dropped");
        const json::Object words{{"message", "you sent " + token + request.body}};
        http::Response echo{.status = refusal->second,
                            .body = json::write(json::Object{{"error", words}, {"code", 1}})};
        echo.headers.set("Content-Type", "application/json");
        return echo;
      });
  const auto account = read_file(kubeconfig).value();
  secrets.insert(account.substr(account.rfind('.') + 1, 20));
  Process manager(command("manager", {"--v=10", port_flag, "--bind-address=127.0.0.1"}));

  int joined = 0;
  for (const auto& [route, status] :
       {std::pair(Route::login, 500), std::pair(Route::list_servers, 401),
        std::pair(Route::list_servers, 403), std::pair(Route::list_servers, 200),
        std::pair(Route::ports, 0), std::pair(Route::ports, 400)}) {
    refusal = {route, status};
    refused = 0;
    const auto name = fmt::format("node-{}", ++joined);
    join(name);
    ASSERT_TRUE(prints(manager, fmt::format("Node/{} reason=InitializationFailed", name)))
        << manager.output();
    EXPECT_GT(refused, 0);
    refusal.reset();
    ASSERT_TRUE(becomes_initialized(name)) << manager.output();
  }
  auto seen = fetch("/metrics").body + fetch("/healthz").body;
  manager.signal(SIGTERM);
  EXPECT_EQ(status_of(manager), 0);
  seen += manager.output() + bed().kubectl({"get", "events,nodes", "-A", "-oyaml"});
  for (const auto* bad :
       {"[Global]\npassword=MARKED;#$x\n", "[Global]\nMARKED\n", "clouds: {a: \"MARKED\n"}) {
    const auto refusing =
        run_to_end(command("manager", {"--v=10", "--cloud-config", files.write("bad.conf", bad)}));
    EXPECT_EQ(refusing.exit_code, 1);
    seen += refusing.output;
  }

  EXPECT_THAT(seen, AllOf(HasSubstr(" trace "), HasSubstr("you sent"), HasSubstr("davit_leader")));
  EXPECT_GE(secrets.size(), 3);
  for (const auto& secret : secrets) EXPECT_FALSE(seen.contains(secret)) << secret << '\n' << seen;
}

TEST_F(ManagerOperations, HealthShowsAnApiServerThatIsDownAndTheManagerOutlivesIt) {
  Process manager(command("manager", {port_flag, "--bind-address=127.0.0.1"}));
  ASSERT_TRUE(eventually([&] { return fetch("/readyz").status == 200; })) << manager.output();
  bed().stop();
  EXPECT_TRUE(eventually([&] { return fetch("/healthz").status == 503; }));
  EXPECT_EQ(fetch("/livez").status, 200);

  bed().start();
  join("web");
  EXPECT_TRUE(becomes_initialized("web")) << manager.output();
  EXPECT_TRUE(eventually([&] { return fetch("/readyz").status == 200; }));
}

TEST_F(ManagerOperations, StopsCleanlyWhileItWaitsForTheApiServer) {
  bed().stop();
  Process manager(command("manager", {}));
  EXPECT_TRUE(prints(manager, "waiting for the API server")) << manager.output();
  manager.signal(SIGTERM);
  EXPECT_EQ(status_of(manager), 0) << manager.output();
  EXPECT_THAT(manager.output(), Not(HasSubstr("became the leader")));
  bed().start();
}

TEST_F(ManagerOperations, TheApiServerAcceptsTheDeployment) {
  const auto printed = run_to_end(davit_command({"manifests", "deployment"})).output;
  EXPECT_THAT(bed().kubectl({"apply", "--dry-run=server", "-f", "-"}, printed),
              HasSubstr("deployment.apps/davit created"));
}

}  // namespace
}  // namespace davit::testing
