#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/owned/driver.hpp>

// A cloud does not give back all that an instance was made from, so the instance keeps a short hash
// of each of its flags in its metadata, and the kinds of its parts.
namespace davit::command {

inline constexpr const char* fingerprint_key = "x-davit-spec";

InstanceSpec with_fingerprint(InstanceSpec spec, const std::optional<FloatingIpSpec>& floating_ip,
                              const std::vector<owned::Slot>& parts);

/// The kind of each port, volume and floating IP that may have been made for `instance`. Without a
/// fingerprint, only an external address gives one away.
std::vector<std::string> kinds_made_for(const InstanceStatus& instance);

/// The flags that `instance` was not created with. Without a fingerprint, only the machine type
/// and the zone can be compared.
std::vector<std::string> differing_flags(const InstanceSpec& spec, const InstanceStatus& instance);
/// Whether `instance` was created for a floating IP from another pool.
bool names_another_pool(const InstanceStatus& instance, std::string_view pool);

}  // namespace davit::command
