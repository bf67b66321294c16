#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "kubeconfig.hpp"

namespace davit::kube::configuration {
namespace {

Result<void> read_proxy(const yaml::Node& value, Config& config) {
  DAVIT_TRY(const auto url, value.as_text());
  if (url.empty()) return ok();
  const auto scheme_end = url.find("://");
  const auto scheme = text::to_lower(url.substr(0, scheme_end));
  if (scheme_end == std::string::npos ||
      !http::Url::parse(scheme == "socks5" ? "http" + url.substr(scheme_end) : url)) {
    return fail_at(value.place,
                   "proxy-url must be an http, https or socks5 URL, such as "
                   "http://proxy.example.com:3128");
  }
  config.proxy = {.https_proxy = Secret(url), .http_proxy = Secret(url)};
  return ok();
}

json::Value json_of(const yaml::Node& node) {
  if (node.is_null()) return nullptr;
  if (node.kind == yaml::Kind::map) {
    json::Object object;
    for (const auto& member : node.children) object[member.key] = json_of(member);
    return object;
  }
  if (node.kind == yaml::Kind::list) {
    json::Array array;
    for (const auto& item : node.children) array.push_back(json_of(item));
    return array;
  }
  // Unquoted, it may be a number or a boolean.
  if (!node.quoted) {
    if (const auto typed = json::Document::parse(node.text)) return typed->root().to_value();
  }
  return boost::json::string(node.text);
}

}  // namespace

Result<void> read_cluster(const yaml::Node& cluster, Config& config) {
  DAVIT_CHECK(cluster.check_keys(
      {"server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority",
       "certificate-authority-data", "proxy-url", "disable-compression", "extensions"},
      config.warnings));
  DAVIT_TRY(const auto server, cluster["server"].as_text());
  if (!server.empty()) {
    DAVIT_TRY(config.server, server_url_of(server, cluster["server"].place));
  }
  DAVIT_TRY(config.tls.server_name, cluster["tls-server-name"].as_text());
  DAVIT_TRY(config.tls.ca_bundle, pem_of(cluster, "certificate-authority", config.tls.ca_file));
  const auto& insecure = cluster["insecure-skip-tls-verify"];
  DAVIT_TRY(config.tls.skip_verification, insecure.as_switch());
  if (config.tls.skip_verification && !config.tls.ca_bundle.empty()) {
    const auto clash = fail_at(
        insecure.place, "insecure-skip-tls-verify contradicts certificate-authority; remove one");
    // kubectl sees only the exact spelling, and verifies.
    if (insecure.key == "insecure-skip-tls-verify") return clash;
    config.warnings.push_back(clash.error().message);
    config.tls.skip_verification = false;
  }
  return read_proxy(cluster["proxy-url"], config);
}

json::Value exec_extension_of(const yaml::Node& cluster) {
  for (const auto& item : cluster["extensions"].children) {
    if (item["name"].text == "client.authentication.k8s.io/exec") return json_of(item["extension"]);
  }
  return nullptr;
}

}  // namespace davit::kube::configuration
