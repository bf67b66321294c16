#include "cluster.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>

namespace davit::testing {
namespace {

std::unique_ptr<KubeBed>& shared_bed() {
  static std::unique_ptr<KubeBed> bed;
  return bed;
}

}  // namespace

KubeBed& UpdateCluster::bed() { return *shared_bed(); }

void UpdateCluster::SetUpTestSuite() {
  // As kubeadm sets it, and as the example DaemonSet needs.
  shared_bed() = std::make_unique<KubeBed>(std::vector<std::string>{"--allow-privileged=true"});
  const auto manifests = run_to_end({.command = {DAVIT_PROGRAM, "manifests", "--only=updates"}});
  bed().kubectl({"apply", "-f", "-"}, manifests.output);
  // The manager's account is left with what updates are said to need.
  bed().kubectl(
      {"delete", "clusterrolebinding", "--ignore-not-found", "davit:nodes", "davit:machines"});
  bed().await_crds();
  bed().try_kubectl({"create", "serviceaccount", "default"});
}

void UpdateCluster::TearDownTestSuite() { shared_bed().reset(); }

UpdateCluster::UpdateCluster() : shadows(bed().client(loop.context())) {
  shadows.on_change([this](const auto* /*before*/, const auto* /*after*/) {
    most_at_once = std::max(
        most_at_once, std::ranges::count_if(shadows.list(), &update::NodeShadow::in_progress));
  });
  watching = loop.start(shadows.run());
  EXPECT_THAT(loop.run(shadows.wait_until_synced()), IsOk());
}

void UpdateCluster::TearDown() {
  if (manager) {
    // It gives up its lease, so that the next one need not wait.
    manager->signal(SIGTERM);
    EXPECT_EQ(manager->wait(), 0);
    EXPECT_THAT(manager->output(), ::testing::Not(::testing::HasSubstr("forbidden")));
    if (HasFailure()) std::cerr << manager->output() << updates();
  }
  for (const auto& [name, agent] : agents) {
    if (HasFailure()) std::cerr << name << ":\n" << agent.output();
  }
  manager.reset();
  agents.clear();
  bed().kubectl({"delete", "nodes,nodeshadows,noderollouts,pods,pdb", "--all", "--force"});
  bed().kubectl(
      {"delete", "lease", "-n", "kube-system", "davit-node-updates", "--ignore-not-found"});
}

void UpdateCluster::add_node(const std::string& name) {
  const kube::Node fresh{
      .metadata = {.name = name, .labels = {{std::string(update::default_opt_in_label), "1"}}},
      .status = {.readiness = kube::Readiness::ready}};
  EXPECT_THAT(loop.run(kube::Api<kube::Node>(bed().client(loop.context())).create(fresh)), IsOk());
  files.write(name + "/current", "1");
}

void UpdateCluster::add_pod(const std::string& name, const std::string& node,
                            const std::string& account, const std::string& ns) {
  // With no grace period, an evicted pod goes although there is no kubelet.
  bed().kubectl({"create", "-n", ns, "-f", "-"}, fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: {0}, labels: {{app: {0}}}}}
spec: {{nodeName: {1}, serviceAccountName: {2}, terminationGracePeriodSeconds: 0,
       containers: [{{name: c, image: i}}]}})",
                                                             name, node, account));
}

void UpdateCluster::block_drain_of(const std::string& node_name) {
  add_pod("db", node_name);
  bed().kubectl({"patch", "pod", "db", "--subresource=status", "--type=merge", "-p",
                 R"({"status": {"phase": "Running"}})"});
  bed().kubectl({"create", "pdb", "keep-db", "--selector=app=db", "--min-available=1"});
}

void UpdateCluster::set_policy(const std::string& spec) {
  bed().kubectl({"apply", "-f", "-"},
                "apiVersion: davit.dev/v1alpha1\nkind: NodeRollout\nmetadata: {name: default}\n"
                "spec: " +
                    spec);
}

void UpdateCluster::opt_out(const std::string& name) {
  bed().kubectl({"label", "node", name, std::string(update::default_opt_in_label) + "-"});
}

std::string UpdateCluster::kubeconfig(const std::string& account,
                                      const std::vector<std::string>& binding) {
  std::vector<std::string> request{"create", "token", "-n", "kube-system", account};
  request.insert(request.end(), binding.begin(), binding.end());
  const auto token = bed().kubectl(request);
  return files.write(
      loop.context().random->uuid(),
      fmt::format(R"(apiVersion: v1
kind: Config
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority: "{}"}}}}]
users: [{{name: u, user: {{token: "{}"}}}}]
)",
                  bed().server_url(), (bed().pki() / "ca.crt").string(), text::trim(token)));
}

void UpdateCluster::start_manager() {
  manager = std::make_unique<Process>(ProcessOptions{
      .command = {DAVIT_PROGRAM, "manager", "--controllers=node-update", "--secure-port=0",
                  "--leader-elect-resource-name=davit", "--kubeconfig=" + kubeconfig("davit"),
                  "--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s",
                  "--leader-elect-retry-period=500ms"}});
}

void UpdateCluster::start_agent(const std::string& node) {
  const auto config =
      kubeconfig("davit-agent", {"--bound-object-kind=Node", "--bound-object-name=" + node});
  agents.try_emplace(
      node,
      ProcessOptions{
          .command = {DAVIT_PROGRAM, "agent", "--kubeconfig=" + config, "--poll-period=200ms",
                      "--updater=" + source_path("tests/integration/update/test-updater").string(),
                      "--updater-arg=" + (files.path() / node).string()},
          .environment = {.variables = {{"NODE_NAME", node}, {"PATH", "/usr/bin:/bin"}}}});
}

std::string UpdateCluster::updates(const std::vector<std::string>& words) {
  std::vector<std::string> command{DAVIT_PROGRAM, "updates",
                                   "--kubeconfig=" + bed().admin_kubeconfig().string()};
  command.insert(command.end(), words.begin(), words.end());
  return run_to_end({.command = std::move(command)}).output;
}

std::string UpdateCluster::history(const std::string& node) const {
  return read_file(files.path() / node / "log").value_or("");
}

bool UpdateCluster::is_down(const std::string& node) const {
  return history(node).contains("reboot") && read_file(files.path() / node / "current") == "1";
}

void UpdateCluster::boot(const std::string& node) {
  std::filesystem::rename(files.write(node + "/next", "2"), files.path() / node / "current");
}

update::NodeShadow UpdateCluster::shadow(const std::string& node) const {
  const auto found = shadows.find({.name = node});
  return found ? *found : update::NodeShadow();
}

bool UpdateCluster::is_complete(const std::string& node) const {
  return shadow(node).spec.outcome == update::Outcome::succeeded;
}

kube::Node UpdateCluster::node(const std::string& name) {
  return loop.run(kube::Api<kube::Node>(bed().client(loop.context())).get({.name = name})).value();
}

bool UpdateCluster::eventually(const std::function<bool()>& condition) {
  return loop.run_until(condition, std::chrono::minutes(1));
}

}  // namespace davit::testing
