#include "permissions.hpp"

#include <algorithm>

#include <yaml-cpp/yaml.h>

#include "embedded.hpp"

namespace davit::command {
namespace {

void add_rule(const YAML::Node& rule, const std::string& ns, std::set<Permission>& permissions) {
  const auto names =
      rule["resourceNames"].as<std::vector<std::string>>(std::vector<std::string>{""});
  for (const auto& group : rule["apiGroups"]) {
    for (const auto& resource : rule["resources"]) {
      for (const auto& verb : rule["verbs"]) {
        for (const auto& name : names) {
          permissions.insert({.group = group.Scalar(),
                              .resource = resource.Scalar(),
                              .verb = verb.Scalar(),
                              .ns = ns,
                              .name = name});
        }
      }
    }
  }
}

Task<json::Document> review(kube::Client& client, kube::Resource resource, json::Object body) {
  return client.create({.resource = resource}, std::move(body));
}

}  // namespace

std::string Permission::to_string() const {
  return fmt::format("{} {}{}{}{}{}", verb, resource, name.empty() ? "" : " ", name,
                     ns.empty() ? "" : " in ", ns);
}

std::set<Permission> permissions_for(const std::vector<ControllerEntry>& controllers,
                                     const std::optional<runtime::LeaderElection>& election,
                                     bool reviews) {
  std::set<Permission> permissions;
  for (const auto& manifest : embedded_manifests()) {
    const auto is_its_rbac = [&](const ControllerEntry& entry) {
      return manifest.path == entry.manifests + "/rbac.yaml";
    };
    if (manifest.path != "account.yaml" && std::ranges::none_of(controllers, is_its_rbac)) continue;
    for (const auto& document : YAML::LoadAll(std::string(manifest.text))) {
      const auto metadata = document["metadata"];
      // The flags, not the manifest, name the lease.
      if (!document["rules"] || metadata["name"].Scalar() == "davit:leader-election") continue;
      if (metadata["name"].Scalar().ends_with(":optional")) continue;
      if (!reviews && metadata["name"].Scalar() == "davit:metrics-access") continue;
      const auto ns = metadata["namespace"] ? metadata["namespace"].Scalar() : "";
      for (const auto& rule : document["rules"]) add_rule(rule, ns, permissions);
    }
  }
  if (!election) return permissions;
  for (const std::string_view verb : {"create", "get", "update"}) {
    permissions.insert({.group = "coordination.k8s.io",
                        .resource = "leases",
                        .verb = std::string(verb),
                        .ns = election->lease_namespace,
                        .name = verb == "create" ? "" : election->lease_name});
  }
  return permissions;
}

Task<bool> is_allowed(kube::Client client, Permission permission) {
  constexpr kube::Resource access_review{.group = "authorization.k8s.io",
                                         .version = "v1",
                                         .plural = "selfsubjectaccessreviews",
                                         .kind = "SelfSubjectAccessReview"};
  const auto slash = permission.resource.find('/');
  json::Object attributes{{"group", permission.group},
                          {"resource", permission.resource.substr(0, slash)},
                          {"verb", permission.verb},
                          {"namespace", permission.ns},
                          {"name", permission.name}};
  if (slash != std::string::npos) attributes["subresource"] = permission.resource.substr(slash + 1);
  json::Object body;
  body["spec"].emplace_object()["resourceAttributes"] = std::move(attributes);
  DAVIT_CO_TRY(const auto reply, co_await review(client, access_review, std::move(body)));
  co_return reply.root()["status"]["allowed"].as_bool().value_or(false);
}

Task<std::string> kubernetes_user(kube::Client client) {
  constexpr kube::Resource self_review{.group = "authentication.k8s.io",
                                       .version = "v1",
                                       .plural = "selfsubjectreviews",
                                       .kind = "SelfSubjectReview"};
  const auto reply = co_await review(client, self_review, json::Object());
  if (reply) co_return reply->root()["status"]["userInfo"]["username"].text();
  if (reply.error().code == Code::unsupported) co_return "unknown before Kubernetes 1.28";
  co_return fail(reply.error());
}

}  // namespace davit::command
