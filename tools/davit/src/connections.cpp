#include "connections.hpp"

#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kube/config.hpp>

namespace davit::command {
namespace {

Result<void> add_cloud_choice(std::vector<CloudFlags::Choice>& choices, std::string_view value) {
  const auto equals = value.find('=');
  const auto source = equals == std::string_view::npos ? "" : value.substr(equals + 1);
  const auto colon = std::min(source.find(':'), source.size());
  if (colon == 0) {
    return fail(Code::invalid_argument,
                "expected NAME=PROVIDER:CONFIG, such as east=openstack:east.conf");
  }
  // An unset variable in a script must not lead to the environment's credentials.
  if (colon + 1 == source.size()) return fail(Code::invalid_argument, "expected a file after ':'");
  const auto name = value.substr(0, equals);
  DAVIT_CHECK(Clouds::check_name(name));
  if (std::ranges::count(choices, name, &CloudFlags::Choice::name) > 0) {
    return fail(Code::invalid_argument, "an earlier cloud is named '{}' too", name);
  }
  choices.push_back(
      {.name = std::string(name),
       .provider = std::string(source.substr(0, colon)),
       .config_file = std::string(source.substr(std::min(colon + 1, source.size())))});
  return ok();
}

Result<Cloud> open_choice(const Session& session, const CloudFlags& flags,
                          const CloudFlags::Choice& choice) {
  auto limited = flags.options;
  limited.rate_limit.burst = static_cast<int>(flags.burst);
  return session.registry.open(choice.provider,
                               {.context = session.context,
                                .config_file = choice.config_file,
                                .environment = session.environment,
                                .cloud_name = choice.name},
                               limited);
}

Result<Cloud> open_unnamed(const Session& session, const CloudFlags& flags) {
  auto choice = flags.unnamed;
  if (choice.provider.empty()) choice.provider = session.environment.get("DAVIT_CLOUD_PROVIDER");
  if (!choice.provider.empty()) return open_choice(session, flags, choice);
  return fail(Code::invalid_argument, "--cloud-provider is needed: one of {}",
              text::list(session.registry.entries(), &ProviderEntry::name));
}

}  // namespace

void CloudFlags::declare(const Flags& command) {
  const auto flags = command.under("Cloud");
  flags.text("--cloud-provider", "NAME", unnamed.provider,
             "Such as openstack, ec2 or fake; by default $DAVIT_CLOUD_PROVIDER");
  flags.text("--cloud-config", "FILE", unnamed.config_file,
             "The provider's configuration; for fake, an instance's name on each line");
  flags.custom("--cloud", "NAME=PROVIDER[:FILE]",
               "In place of those two (repeatable). The first is the default", "",
               [this](const std::string& value) { return add_cloud_choice(named, value); });
  flags.duration("--cloud-request-timeout", options.request_timeout, "For each call of the cloud");
  flags.duration("--cloud-settle-time", options.settle_time,
                 "The longest that a change takes to show in the cloud's lists; at least twice "
                 "--cloud-request-timeout");
  flags.rate("--cloud-qps", options.rate_limit.per_second,
             "Calls a second to each cloud; 0 for no limit");
  flags.count("--cloud-burst", burst, "Calls at once under --cloud-qps");
}

Result<Clouds> CloudFlags::open_all(const Session& session) const {
  if (named.empty()) {
    DAVIT_TRY(auto only, open_unnamed(session, *this));
    return Clouds(std::move(only));
  }
  if (!unnamed.provider.empty() || !unnamed.config_file.empty()) {
    return fail(Code::invalid_argument, "--cloud stands in place of {}: give one or the other",
                unnamed.provider.empty() ? "--cloud-config" : "--cloud-provider");
  }
  std::vector<NamedCloud> clouds;
  for (const auto& choice : named) {
    auto cloud = open_choice(session, *this, choice);
    if (!cloud) return fail(cloud.error().within("--cloud=" + choice.name));
    clouds.push_back({.name = choice.name, .cloud = *std::move(cloud)});
  }
  return Clouds::make(std::move(clouds));
}

Result<Cloud> CloudFlags::open(const Session& session) const {
  DAVIT_CHECK(require_one());
  DAVIT_TRY(const auto clouds, open_all(session));
  return clouds.first().cloud;
}

Result<void> CloudFlags::require_one() const {
  if (named.size() <= 1) return ok();
  return fail(Code::invalid_argument, "this command takes one cloud, and --cloud gives {}",
              text::list(named, &Choice::name));
}

void KubeFlags::declare(const Flags& command) {
  const auto flags = command.under("Kubernetes");
  flags.text("--kubeconfig", "FILE", kubeconfig,
             "By default $KUBECONFIG, the pod's account, or ~/.kube/config");
  flags.text("--context", "NAME", context, "Overrides the kubeconfig's current context");
  flags.text("--master", "URL", server, "Overrides the kubeconfig's server");
  flags.rate("--kube-api-qps", options.rate_limit.per_second, "Requests a second; 0 for no limit");
  flags.count("--kube-api-burst", burst, "Requests at once under --kube-api-qps", 0);
}

Result<kube::Client> KubeFlags::connect(const Session& session) const {
  DAVIT_TRY(auto config, kube::load_config({.kubeconfig = kubeconfig,
                                            .context = context,
                                            .server = server,
                                            .environment = session.environment}));
  for (const auto& warning : config.warnings) session.context.log->warning(warning);
  if (!as_user.empty()) {
    config.impersonation = {};
    config.impersonation.add("Impersonate-User", as_user);
    for (const auto& group : as_groups) config.impersonation.add("Impersonate-Group", group);
  } else if (!as_groups.empty()) {
    return fail(Code::invalid_argument, "--as-group needs --as");
  }
  auto limited = options;
  limited.rate_limit.burst = static_cast<int>(burst);
  return kube::connect(session.context, std::move(config), limited);
}

}  // namespace davit::command
