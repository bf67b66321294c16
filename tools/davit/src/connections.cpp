#include "connections.hpp"

#include <davit/core/text.hpp>
#include <davit/kube/config.hpp>

namespace davit::command {

void CloudFlags::declare(const Flags& command) {
  const auto flags = command.under("Cloud");
  flags.text("--cloud-provider", "NAME", provider,
             "Such as openstack, ec2 or fake; by default $DAVIT_CLOUD_PROVIDER");
  flags.text("--cloud-config", "FILE", config_file, "The provider's configuration");
  flags.duration("--cloud-request-timeout", options.request_timeout, "For each call of the cloud");
  flags.duration("--cloud-settle-time", options.settle_time,
                 "The longest that a change takes to show in the cloud's lists");
  flags.rate("--cloud-qps", options.rate_limit.per_second, "Calls a second; 0 for no limit");
  flags.count("--cloud-burst", burst, "Calls at once under --cloud-qps");
}

Result<Cloud> CloudFlags::open(const Session& session) const {
  const auto name = provider.empty() ? session.environment.get("DAVIT_CLOUD_PROVIDER") : provider;
  if (name.empty()) {
    std::vector<std::string> known;
    for (const auto& entry : session.registry.entries()) known.push_back(entry.name);
    return fail(Code::invalid_argument, "--cloud-provider is needed: one of {}",
                text::join(known, ", "));
  }
  auto limited = options;
  limited.rate_limit.burst = static_cast<int>(burst);
  return session.registry.open(
      name,
      {.context = session.context, .config_file = config_file, .environment = session.environment},
      limited);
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
