// YAML, one or two kubeconfigs, and what an exec plugin prints. No plugin is run.
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/yaml.hpp>
#include <davit/testing/simulation.hpp>

#include "sandbox.hpp"
#include "sdk/kube/src/config/credentials.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

namespace yaml = kit::yaml;

/// In flow style with every text quoted, and so without aliases and merges.
void write_yaml(const yaml::Node& node, std::string& text) {
  if (node.is_null() || node.kind == yaml::Kind::scalar) {
    text += node.is_null() ? "~" : json::write(json::Value(node.text));
    return;
  }
  const bool is_map = node.kind == yaml::Kind::map;
  text += is_map ? '{' : '[';
  for (const auto& child : node.children) {
    if (is_map) text += fmt::format("? {} : ", json::write(json::Value(child.key)));
    write_yaml(child, text);
    text += " , ";
  }
  text += is_map ? '}' : ']';
}

void check_yaml(std::string_view text) {
  const auto root = yaml::parse(text, "f");
  if (!root) {
    require(root.error().message.starts_with("f:"), "an error names its place");
    require(!root.error().message.contains(secret_value), "no error quotes the file");
    return;
  }
  std::string written;
  write_yaml(*root, written);
  // Aliases can make far more, which would only slow the fuzzer.
  if (written.size() > 4096) return;
  const auto again = yaml::parse(written, "f");
  std::string rewritten;
  if (again) write_yaml(*again, rewritten);
  require(rewritten == written, "YAML reads back");
}

bool fits_header(const Secret& token) {
  return token.reveal().find_first_of(" \r\n") == std::string::npos;
}

bool read_plugin_output(std::string_view text) {
  static const testing::Simulation idle_loop;
  const auto credential = kube::configuration::credential_from(
      {.output = std::string(text)}, {.api_version = "client.authentication.k8s.io/v1"},
      idle_loop.clock());
  if (!credential) {
    require(!credential.error().message.contains(secret_value), "no error quotes a plugin");
    return false;
  }
  require(fits_header(credential->token), "a token fits a header");
  require(credential->good_until >= idle_loop.clock().now(), "an expiry does not wrap around");
  return true;
}

bool load_kubeconfigs(std::string_view input) {
  Sandbox sandbox(input, {"first", "second"});
  const std::vector<std::string> files(sandbox.files().begin(), sandbox.files().end());
  const kube::ConfigLocation location{.environment = {{{"KUBECONFIG", text::join(files, ":")}}}};
  const auto config = kube::load_config(location);
  if (!config) {
    sandbox.require_no_secret(config.error().message);
    require(config.error().message.contains(sandbox.directory().native()), "an error names a file");
    return false;
  }
  sandbox.require_no_secret(config->warnings);
  require(http::Url::parse(config->server).has_value(), "the server is a URL");
  require(fits_header(config->token), "a token fits a header");
  sandbox.save_as_on_windows();
  const auto again = kube::load_config(location);
  require(again && again->server == config->server && again->token == config->token &&
              again->tls == config->tls && again->warnings == config->warnings,
          "line ends and a byte order mark change nothing");
  return true;
}

}  // namespace

bool fuzz_kubeconfig(std::string_view input) {
  check_yaml(input);
  return read_plugin_output(input) || load_kubeconfigs(input);
}

}  // namespace davit::fuzz
