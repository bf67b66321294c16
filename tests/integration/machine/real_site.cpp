#include "real_site.hpp"

#include <array>

#include <davit/core/text.hpp>

namespace davit::testing {

using namespace std::chrono_literals;

void RealSite::SetUpTestSuite() {
  kube = std::make_unique<KubeBed>();
  files = std::make_unique<TempDir>();
  apply_manifests(*kube);
  kube->kubectl({"create", "serviceaccount", "default"});
  kubeconfig = account_kubeconfig(*kube, *files);
}

void RealSite::TearDownTestSuite() {
  kube.reset();
  files.reset();
}

void RealSite::SetUp() { ASSERT_TRUE(kube && files) << "the API server did not start"; }

void RealSite::TearDown() {
  if (manager) {
    EXPECT_THAT(manager->output(), ::testing::Not(::testing::HasSubstr("forbidden")));
    if (HasFailure()) ADD_FAILURE() << manager->output();
    manager.reset();
  }
  if (!HasFailure() || !kube) return;
  const auto left = kube->kubectl({"get", "davit", "-o", "name"});
  for (const auto object : text::split(text::trim(left), '\n')) {
    patch(std::string(object), R"({"metadata": {"finalizers": null}})");
  }
  kube->kubectl({"delete", "machines,cloudclusters,nodes", "--all"});
  run_to_end(command({"orphans", "--delete", "--min-age=0", "--cluster-id", cluster_id}));
}

std::string RealSite::example(std::string_view name) {
  return source_path(fmt::format("tools/manifests/machines/examples/{}.yaml", name));
}

std::string RealSite::get(const std::string& object, std::string_view json_path) {
  return kube->kubectl(
      {"get", object, "--ignore-not-found", "-o", fmt::format("jsonpath={{{}}}", json_path)});
}

std::string RealSite::condition(const std::string& object, std::string_view type,
                                std::string_view field) {
  return get(object, fmt::format(R"(.status.conditions[?(@.type=="{}")].{})", type, field));
}

void RealSite::patch(const std::string& object, const std::string& merge_patch) {
  kube->kubectl({"patch", object, "--type=merge", "-p", merge_patch});
}

void RealSite::patch_status(const std::string& object, const std::string& status) {
  kube->kubectl({"patch", object, "--subresource=status", "--type=merge", "-p",
                 fmt::format(R"({{"status": {}}})", status)});
}

void RealSite::start_manager() {
  manager.emplace(
      command({"manager", "--controllers=machine,cloud-cluster", "--secure-port=0",
               "--leader-elect=false", "--machine-poll-period=1s", "--machine-retry-period=1s"}));
}

ProcessOptions RealSite::command(Words words) const {
  words.insert(words.end(), {"--cloud-provider=openstack", "--kubeconfig", kubeconfig});
  return davit_command(words, openstack.environment());
}

void RealSite::adopt_cluster(const std::string& object) {
  ASSERT_TRUE(eventually([&] { return !get(object, ".status.clusterID").empty(); }));
  cluster_id = get(object, ".status.clusterID");
}

bool RealSite::eventually(const std::function<bool()>& holds) {
  // Each look starts a program or asks a server, so they are spaced out.
  for (const auto end = loop.elapsed() + 4min; loop.elapsed() < end;) {
    if (holds()) return true;
    if (loop.run_until([&] { return manager && manager->exit_code(); }, 500ms)) break;
  }
  return false;
}

bool RealSite::await_reason(const std::string& object, std::string_view type,
                            std::string_view reason) {
  return eventually([&] { return condition(object, type, "reason") == reason; });
}

bool RealSite::await_removal(const std::string& object) {
  return eventually([&] { return get(object, ".metadata.name").empty(); });
}

json::Document RealSite::read(std::string_view service, const std::string& path) {
  auto reply = openstack.request("GET", service, path);
  if (!reply) throw std::runtime_error(reply.error().message);
  return *std::move(reply);
}

std::set<std::string> RealSite::inventory() {
  struct Collection {
    const char* name;
    const char* service;
    const char* path;
  };
  constexpr std::array collections{
      Collection{"servers", "compute", "/servers/detail"},
      Collection{"ports", "network", "/v2.0/ports"},
      Collection{"security_groups", "network", "/v2.0/security-groups"},
      Collection{"volumes", "volumev3", "/volumes/detail"},
      Collection{"floatingips", "network", "/v2.0/floatingips"}};
  std::set<std::string> found;
  for (const auto& collection : collections) {
    const auto reply = read(collection.service, collection.path);
    for (const auto& item : reply.root()[collection.name].items()) {
      if (json::write(item.to_value()).contains(cluster_id) ||
          item["name"].text().starts_with("example-")) {
        found.insert(fmt::format("{} {}", collection.name, item["id"].text()));
      }
    }
  }
  return found;
}

}  // namespace davit::testing
