#include <array>

#include <davit/core/detail/text.hpp>
#include <davit/http/url.hpp>

#include "kubeconfig.hpp"

namespace davit::kube::configuration {
namespace {

Result<void> read_proxy(const yaml::Node& value, Config& config) {
  DAVIT_TRY(const auto url, value.as_text());
  if (url.empty()) return ok();
  if (const auto lower = davit::detail::to_lower(url);
      lower.starts_with("socks") || lower.starts_with("https:")) {
    return fail(Code::unsupported,
                "{}: a SOCKS or HTTPS proxy-url is not supported; use an HTTP proxy",
                value.place.to_string());
  }
  if (!http::Url::parse(url)) {
    return fail_at(value.place, "proxy-url must be a URL such as http://proxy.example.com:3128");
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
  constexpr auto known = std::to_array<std::string_view>(
      {"server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority",
       "certificate-authority-data", "proxy-url", "disable-compression", "extensions"});
  DAVIT_CHECK(cluster.check_keys(known, config.warnings));
  DAVIT_TRY(const auto server, cluster["server"].as_text());
  if (!server.empty()) {
    DAVIT_TRY(config.server, server_url_of(server, cluster["server"].place));
  }
  DAVIT_TRY(config.tls.server_name, cluster["tls-server-name"].as_text());
  DAVIT_TRY(config.tls.ca_bundle, pem_of(cluster, "certificate-authority"));
  const auto& insecure = cluster["insecure-skip-tls-verify"];
  DAVIT_TRY(config.tls.skip_verification, insecure.as_switch());
  if (config.tls.skip_verification && !config.tls.ca_bundle.empty()) {
    return fail_at(insecure.place,
                   "insecure-skip-tls-verify contradicts certificate-authority; remove one");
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
