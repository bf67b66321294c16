// A cloud.conf or a clouds.yaml, and the three files that it may lead to.
#include <davit/http/url.hpp>
#include <davit/openstack/config.hpp>

#include "sandbox.hpp"
#include "targets.hpp"

namespace davit::fuzz {

bool fuzz_openstack_config(std::string_view input) {
  Sandbox sandbox(input, {"given", "secure.yaml", "clouds-public.yaml", "clouds.yaml"});
  const Environment environment{{{"DAVIT_OPENSTACK_SITE_DIR", sandbox.directory()},
                                 {"OS_CLIENT_CONFIG_FILE", sandbox.directory() / "clouds.yaml"},
                                 {"HOME", sandbox.directory()}}};
  const auto loaded = openstack::load_config(sandbox.files()[0], environment);
  if (!loaded) {
    sandbox.require_no_secret(loaded.error().message);
    require(loaded.error().message.contains(sandbox.directory().native()), "an error names a file");
    return false;
  }
  sandbox.require_no_secret(loaded->warnings);
  require(http::Url::parse(loaded->config.auth_url).has_value(), "auth-url is a URL");
  sandbox.save_as_on_windows();
  const auto again = openstack::load_config(sandbox.files()[0], environment);
  require(again && again->config == loaded->config && again->warnings == loaded->warnings,
          "line ends and a byte order mark change nothing");
  return true;
}

}  // namespace davit::fuzz
