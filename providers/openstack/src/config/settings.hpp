#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/enum.hpp>

#include <davit/kit/config_text.hpp>
#include <davit/openstack/config.hpp>

#include "../service.hpp"

/// Each source is read into `Settings`, and one function turns those into a `Config`.
namespace davit::openstack::configuration {

using kit::fail_at;
using kit::Place;
using kit::say_at;
using kit::Setting;
using kit::Warnings;

enum class Format { cloud_conf, clouds_yaml, variables };

/// Named as in clouds.yaml, and so as the variables are after "OS_". Those from `trustee_id` on are
/// of cloud.conf alone.
BOOST_DEFINE_ENUM_CLASS(Key, auth_url, auth_type, user_id, username, password, token, project_id,
                        project_name, domain_id, domain_name, default_domain, default_domain_name,
                        user_domain_id, user_domain_name, project_domain_id, project_domain_name,
                        application_credential_id, application_credential_name,
                        application_credential_secret, trust_id, system_scope, passcode,
                        service_provider, endpoint, region_name, interface, cacert, cert, key,
                        insecure, profile, trustee_id, trustee_password, use_clouds, clouds_file,
                        cloud)

/// Such as `network_endpoint_override`: a service, and the usual spelling of the rest.
using EndpointKey = std::pair<Service, std::string_view>;

std::optional<EndpointKey> endpoint_key_named(std::string_view name);
bool is_secret(Key key);
/// The key that `name` spells in any of the formats.
std::optional<Key> key_named(std::string_view name);

struct Settings {
  /// Messages spell keys as this format does, and name this place for one that is missing.
  Format format = Format::variables;
  Place origin;
  /// An empty value counts as unset, and is not kept.
  std::map<Key, Setting> values;
  std::map<EndpointKey, Setting> endpoints;
  Networking networking;
  Setting router_id;
  LoadBalancerConfig load_balancer;

  [[nodiscard]] bool has(Key key) const { return values.contains(key); }
  [[nodiscard]] Setting at(Key key) const {
    return has(key) ? values.at(key) : Setting{"", origin};
  }
  [[nodiscard]] std::string get(Key key) const { return at(key).value; }
  [[nodiscard]] Place place(Key key) const { return at(key).place; }
  [[nodiscard]] std::string name(Key key) const;
  [[nodiscard]] Result<bool> get_switch(Key key) const { return at(key).as_switch(name(key)); }
  /// A relative path is beside the file that names it if it exists there, else left as it is.
  [[nodiscard]] std::filesystem::path get_path(Key key, const Environment& environment) const;

  /// The later of two values wins, with a warning.
  void set(Key key, Setting setting, Warnings& warnings);
  /// Takes from `weaker` the keys that are not set here.
  void fill_from(const Settings& weaker);
  /// Takes `outer`, the variables or the keys beside `auth`, as the `openstack` command does: they
  /// win, except that a project, a domain or a token that is set here stays. Warns of each clash.
  void overlay(const Settings& outer, Warnings& warnings);
  [[nodiscard]] bool has_secret() const;
};

/// What one load reads from, and warns to.
struct Load {
  const Environment& environment;
  FileReader& files;
  Warnings warnings;
};

Settings read_variables(const Environment& environment);
Result<Settings> read_cloud_conf(std::string_view text, const std::string& source, Load& load);

struct CloudChoice {
  /// If empty: `OS_CLIENT_CONFIG_FILE`, else the first that the search finds.
  std::filesystem::path file;
  /// If empty: `OS_CLOUD`, else the only one.
  std::string cloud;
  /// If empty: `OS_REGION_NAME`, else the file's.
  std::string region;
  /// Whether other `OS_*` variables than the region's and the interface's count.
  bool takes_variables = false;
};

Result<Settings> read_clouds_yaml(const CloudChoice& choice, Load& load);

/// Sets the credentials and the scope of `config`.
Result<void> apply_credentials(const Settings& given, Config& config, Warnings& warnings);
/// Sets the interfaces and the endpoints of `config`.
Result<void> apply_endpoints(const Settings& settings, Config& config);

}  // namespace davit::openstack::configuration
