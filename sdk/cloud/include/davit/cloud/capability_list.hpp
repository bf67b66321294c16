#pragma once

#include <string_view>

#include <davit/cloud/capabilities.hpp>

namespace davit {

/// Names for the capabilities that come with Davit, as `davit providers` shows them. One that you
/// declare yourself needs no name: ask for it with `ProviderCaller::offers`.
enum class Capability {
  power_control,
  batch_lookup,
  floating_ips,
  owned_resources,
  diagnostics,
  network_lookup,
  paged_lookup,
  confirmed_removal,
  spec_check,
  reboot_control,
  console_output,
  security_groups,
  routes,
  load_balancers,
};

std::string_view to_string(Capability capability);

class PagedLookup;
class RebootControl;
class ConsoleOutput;
class SecurityGroups;
class Routes;
class LoadBalancers;

/// Calls `visit.template operator()<Interface>(name)` for each.
template <class Visitor>
void for_each_capability(Visitor visit) {
  visit.template operator()<PowerControl>(Capability::power_control);
  visit.template operator()<BatchLookup>(Capability::batch_lookup);
  visit.template operator()<FloatingIps>(Capability::floating_ips);
  visit.template operator()<OwnedResources>(Capability::owned_resources);
  visit.template operator()<Diagnostics>(Capability::diagnostics);
  visit.template operator()<NetworkLookup>(Capability::network_lookup);
  visit.template operator()<PagedLookup>(Capability::paged_lookup);
  visit.template operator()<ConfirmedRemoval>(Capability::confirmed_removal);
  visit.template operator()<SpecCheck>(Capability::spec_check);
  visit.template operator()<RebootControl>(Capability::reboot_control);
  visit.template operator()<ConsoleOutput>(Capability::console_output);
  visit.template operator()<SecurityGroups>(Capability::security_groups);
  visit.template operator()<Routes>(Capability::routes);
  visit.template operator()<LoadBalancers>(Capability::load_balancers);
}

}  // namespace davit
