#pragma once

#include <span>
#include <string_view>

namespace davit::fuzz {

/// Each says whether the product accepted `input`, and throws if it broke a rule over it.
bool fuzz_broker(std::string_view input);
bool fuzz_ec2(std::string_view input);
bool fuzz_ini(std::string_view input);
bool fuzz_kubeconfig(std::string_view input);
bool fuzz_kubernetes(std::string_view input);
bool fuzz_openstack(std::string_view input);
bool fuzz_openstack_config(std::string_view input);
bool fuzz_texts(std::string_view input);
bool fuzz_watch(std::string_view input);

struct Target {
  /// Also that of its corpus and its dictionary.
  std::string_view name;
  bool (*run)(std::string_view input);
};

std::span<const Target> all_targets();

/// Throws `std::logic_error` unless `holds`. Call it outside tasks, which catch exceptions.
void require(bool holds, std::string_view rule);

}  // namespace davit::fuzz
