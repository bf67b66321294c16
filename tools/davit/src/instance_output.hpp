#pragma once

#include <vector>

#include <davit/cloud/instance_network_status.hpp>

#include "output.hpp"

namespace davit::command {

void print_instances(std::ostream& out, const OutputFormat& format,
                     const std::vector<InstanceStatus>& instances,
                     const AddressPreference& preference);
/// As JSON or YAML, an object where the other gives a list.
void print_instance(std::ostream& out, const OutputFormat& format, const InstanceStatus& instance,
                    const AddressPreference& preference);
/// A table of its own, unless there is none.
void print_metadata(std::ostream& out, const InstanceStatus& instance);

}  // namespace davit::command
