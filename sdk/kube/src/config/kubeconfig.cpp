#include "kubeconfig.hpp"

#include <map>
#include <ranges>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "credentials.hpp"

namespace davit::kube::configuration {
namespace {

/// The clusters, users or contexts of all files. The first file to define a name wins it whole.
class NamedEntries {
 public:
  explicit NamedEntries(std::string_view noun) : noun_(noun) {}

  Result<void> add(const yaml::Node& list, Warnings& warnings) {
    DAVIT_CHECK(list.expect(yaml::Kind::list));
    std::map<std::string, int> lines;
    for (const auto& item : list.children) {
      DAVIT_CHECK(item.check_keys({"name", noun_}, warnings));
      DAVIT_TRY(const auto name, item["name"].as_text());
      if (const auto [first, fresh] = lines.emplace(name, item.place.line); !fresh) {
        return fail_at(item.place, "{} '{}' repeats line {}", noun_, name, first->second);
      }
      auto body = item[noun_];
      if (body.is_null()) body.place = item.place;
      bodies_.emplace(name, std::move(body));
    }
    return ok();
  }

  [[nodiscard]] Result<yaml::Node> find(const yaml::Node& reference) const {
    DAVIT_TRY(const auto name, reference.as_text());
    if (const auto found = bodies_.find(name); found != bodies_.end()) return found->second;
    return fail_at(reference.place, "no {} '{}'; {}", noun_, name, choices());
  }

  [[nodiscard]] bool empty() const { return bodies_.empty(); }

  [[nodiscard]] std::string choices() const {
    if (empty()) return fmt::format("add one under '{}s:'", noun_);
    return "choose one of: " + text::list(std::views::keys(bodies_));
  }

 private:
  std::string_view noun_;
  std::map<std::string, yaml::Node> bodies_;
};

struct MergedFiles {
  NamedEntries clusters{"cluster"};
  NamedEntries users{"user"};
  NamedEntries contexts{"context"};
  yaml::Node current_context;

  Result<void> add(const std::filesystem::path& file, Warnings& warnings) {
    DAVIT_TRY(const auto text, read_text_file(file));
    DAVIT_TRY(const auto root, yaml::parse_leniently(text, file.string(), warnings));
    DAVIT_CHECK(root.check_keys({"apiVersion", "kind", "preferences", "extensions", "clusters",
                                 "users", "contexts", "current-context"},
                                warnings));
    DAVIT_CHECK(clusters.add(root["clusters"], warnings));
    DAVIT_CHECK(users.add(root["users"], warnings));
    DAVIT_CHECK(contexts.add(root["contexts"], warnings));
    DAVIT_TRY(const auto current, root["current-context"].as_text());
    if (current_context.is_null() && !current.empty()) current_context = root["current-context"];
    return ok();
  }
};

Result<void> read_context(const yaml::Node& context, const MergedFiles& merged,
                          const ConfigLocation& location, Config& config) {
  DAVIT_CHECK(context.check_keys({"cluster", "user", "namespace", "extensions"}, config.warnings));
  DAVIT_TRY(const auto ns, context["namespace"].as_text());
  if (!ns.empty()) config.ns = ns;

  if (context["cluster"].is_null() && !merged.clusters.find({})) {
    return fail_at(context.place, "add 'cluster' to this context");
  }
  DAVIT_TRY(const auto cluster, merged.clusters.find(context["cluster"]));
  DAVIT_CHECK(read_cluster(cluster, config));
  if (config.server.empty() && location.server.empty()) {
    return fail_at(cluster.place, "add 'server' to this cluster");
  }

  DAVIT_TRY(const auto user_name, context["user"].as_text());
  if (const auto user = merged.users.find(context["user"])) {
    DAVIT_CHECK(read_user(*user, location.environment, config));
  } else if (!user_name.empty()) {
    config.warnings.push_back(user.error().message + "; going on without credentials");
  }
  if (config.exec) config.exec->cluster_config = exec_extension_of(cluster);

  // kubectl takes a bare address with nothing to protect for plain HTTP, as `kubectl proxy` serves.
  if (!config.server.empty() && !cluster["server"].text.contains("://") &&
      config.tls == http::TlsOptions() && !has_static_credentials(config) && !config.exec) {
    config.server = "http://" + cluster["server"].text;
  }
  return ok();
}

}  // namespace

Result<void> read_kubeconfig(std::span<const std::filesystem::path> files,
                             const ConfigLocation& location, Config& config) {
  MergedFiles merged;
  for (const auto& file : files) DAVIT_CHECK(merged.add(file, config.warnings));

  const kit::Place first_file{files.front().string()};
  auto chosen = merged.current_context;
  if (!location.context.empty()) {
    chosen = {.kind = yaml::Kind::scalar, .text = location.context, .place = first_file};
  }
  if (chosen.is_null() && !merged.contexts.find(chosen)) {
    if (!location.server.empty()) return ok();
    if (merged.contexts.empty()) return fail_at(first_file, "the file is empty or has no contexts");
    return fail_at(first_file, "current-context is not set; {}", merged.contexts.choices());
  }
  DAVIT_TRY(const auto context, merged.contexts.find(chosen));
  return read_context(context, merged, location, config);
}

Result<std::filesystem::path> path_of(const yaml::Node& value) {
  DAVIT_TRY(const auto text, value.as_text());
  if (text.empty()) return std::filesystem::path();
  // Absolute, since it may be used after the working directory has changed.
  std::error_code ignored;
  return absolute(std::filesystem::path(value.place.source).parent_path() / text, ignored);
}

Result<std::string> pem_of(const yaml::Node& entry, std::string_view key,
                           std::filesystem::path& file) {
  constexpr std::string_view pem_start = "-----BEGIN";
  const auto& data = entry[fmt::format("{}-data", key)];
  DAVIT_TRY(const auto encoded, data.as_text());
  DAVIT_TRY(file, path_of(entry[key]));
  if (!encoded.empty()) {
    if (!file.empty()) return fail_at(data.place, "{0}-data contradicts {0}; remove one", key);
    auto pem = text::base64_decode(encoded).value_or("");
    if (pem.contains(pem_start)) return pem;
    return fail_at(data.place, "{}-data must be a PEM file in base64", key);
  }
  if (file.empty()) return std::string();

  const auto& place = entry[key].place;
  const auto& text = entry[key].text;
  if (text.contains(pem_start) || text.starts_with(text::base64_encode("-----BEGI"))) {
    return fail_at(place, "{0} takes a file's path; its content goes in {0}-data", key);
  }
  auto pem = read_text_file(file);
  if (!pem) return fail(pem.error().within(say_at(place, "{}", key)));
  if (!pem->contains(pem_start)) return fail_at(place, "{} is not in PEM format", file.string());
  return pem;
}

Result<std::string> server_url_of(std::string server, const kit::Place& place) {
  if (!server.contains("://")) server.insert(0, "https://");
  if (http::Url::parse(server)) return server;
  return fail_at(place, "expected a URL such as https://api.example.com:6443");
}

}  // namespace davit::kube::configuration
