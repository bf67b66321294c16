#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "query.hpp"

namespace davit::testing::fake_ec2 {

inline constexpr std::string_view account_id = "123456789012";
inline constexpr std::string_view region = "us-east-1";
inline constexpr std::string_view zone = "us-east-1b";
inline constexpr std::string_view image_id = "ami-0000000a";
inline constexpr std::string_view root_device = "/dev/sda1";
inline constexpr std::string_view vpc_id = "vpc-0000000a";

struct Subnet {
  std::string_view id;
  std::string_view name;
  /// The first three bytes of its addresses.
  std::string_view prefix;
};

inline constexpr std::array subnets{Subnet{"subnet-0000000a", "front", "10.7.2"},
                                    Subnet{"subnet-0000000b", "back", "10.7.1"}};

struct Account {
  std::shared_ptr<Clock> clock;
  Behaviour behaviour;
  Inventory inventory;
  /// The request that used each client token, and the id of its instance.
  std::map<std::string, std::pair<Parameters, std::string>> launches;
  std::uint64_t serial = 0;
  ec2::Config config;

  /// Ids do not sort by age, as on EC2.
  std::string new_id(std::string_view prefix);
  Resource new_resource(std::string_view prefix, Tags tags);
  /// Ends the boots and shutdowns that are due.
  void advance();

  [[nodiscard]] bool shows(const Resource& resource) const {
    return !behaviour.false_absence && resource.visible_at <= clock->now();
  }

  /// Refuses with `not_found` what is missing or out of sight.
  template <class T>
  T& find(std::map<std::string, T>& all, const std::string& id, const char* not_found) const {
    const auto found = all.find(id);
    if (found != all.end() && shows(found->second)) return found->second;
    throw Refusal(not_found, fmt::format("The ID '{}' does not exist", id));
  }
};

/// What a filter of that name compares. Empty if there is no such filter.
using Attribute = std::optional<std::string>;

bool passes_tag_filter(const Filter& filter, const Tags& tags);
/// The element `set` with the page of `items` that is asked for, and the next one's token.
std::string page_of(const Account& account, const Parameters& request, std::string_view set,
                    const std::vector<std::string>& items);

/// Whether a resource passes all `filters`. `attribute` is asked for those that are not of tags.
template <class Lookup>
bool passes(const std::vector<Filter>& filters, const Tags& tags, const Lookup& attribute) {
  return std::ranges::all_of(filters, [&](const Filter& filter) {
    if (filter.name.starts_with("tag")) return passes_tag_filter(filter, tags);
    if (const Attribute value = attribute(filter.name)) return filter.passes(*value);
    throw Refusal("InvalidParameterValue", fmt::format("The filter '{}' is invalid", filter.name));
  });
}

/// Those in sight that pass the filters, and have one of the ids if the parameter `ids` lists any.
template <class T>
std::vector<const T*> select(const Account& account, const Parameters& request,
                             std::map<std::string, T>& all, const std::string& ids,
                             const char* not_found,
                             Attribute (*attribute)(const T&, std::string_view)) {
  const auto wanted = request.list(ids);
  for (const auto& id : wanted) account.find(all, id, not_found);
  const auto filters = request.filters();
  std::vector<const T*> found;
  for (const auto& entry : all) {
    const auto& one = entry.second;
    if (account.shows(one) && (wanted.empty() || std::ranges::count(wanted, one.id) > 0) &&
        passes(filters, one.tags, [&](std::string_view name) { return attribute(one, name); })) {
      found.push_back(&one);
    }
  }
  return found;
}

// Each gives the contents of its reply, or throws a `Refusal`.
using Action = std::string(Account& account, const Parameters& request);
Action run_instances, describe_instances, terminate_instances, start_instances, stop_instances;
Action reboot_instances, get_console_output, describe_network_interfaces;
Action create_volume, describe_volumes, delete_volume;
Action allocate_address, describe_addresses, associate_address, disassociate_address,
    release_address;
Action create_security_group, describe_security_groups, delete_security_group, authorize_rules,
    revoke_rules;
Action create_route_table, describe_route_tables, create_route, delete_route,
    modify_instance_attribute;
/// Null if Elastic Load Balancing has none of that name.
Action* elb_action_named(std::string_view name);

inline constexpr const char* no_such_instance = "InvalidInstanceID.NotFound";
inline constexpr const char* no_such_group = "InvalidGroup.NotFound";

void detach(Address& address);

}  // namespace davit::testing::fake_ec2
