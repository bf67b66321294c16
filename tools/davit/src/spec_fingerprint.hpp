#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/instance_spec.hpp>
#include <davit/cloud/instance_status.hpp>

// A cloud does not give back all that an instance was made from, so the instance keeps a short hash
// of each of its flags in its metadata.
namespace davit::command {

inline constexpr const char* fingerprint_key = "x-davit-spec";

/// `pool` is that of its new floating IP, if any.
InstanceSpec with_fingerprint(InstanceSpec spec, std::string_view pool);

/// The flags that `instance` was not created with. Without a fingerprint, only the machine type
/// and the zone can be compared.
std::vector<std::string> differing_flags(const InstanceSpec& spec, const InstanceStatus& instance);
/// Whether `instance` was created for a floating IP from another pool.
bool names_another_pool(const InstanceStatus& instance, std::string_view pool);

}  // namespace davit::command
