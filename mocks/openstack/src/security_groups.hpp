#pragma once

#include <string>
#include <string_view>

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

/// The id of the project's group "default", which Neutron makes when it is first needed.
std::string default_group_of(Store& store, std::string_view project);

Response create_group(const Exchange& exchange);
Response create_rules(const Exchange& exchange);
Refusal check_group_deletion(Store& store, const Item& group);
/// Also erases its rules, and the rules of other groups that name it.
void erase_group(Store& store, const std::string& id);
void erase_rule(Store& store, const std::string& id);
/// A group shows its rules, so call this when they have changed.
void show_rules_in_group(Store& store, std::string_view id);

}  // namespace davit::testing::fake_openstack
