#pragma once

#include "trial.hpp"

// Each rule fails with what it saw. `conformance.cpp` states them, and gives their order.
namespace davit::testing::conformance {

Result<void> check_scope(Trial& trial);
Result<void> check_present(Trial& trial);
Result<void> check_not_mine(Trial& trial);
Result<void> check_cannot_tell(Trial& trial);
Result<void> check_absent(Trial& trial);
Result<void> check_round_trip(Trial& trial);
Result<void> check_provider_id_examples(Trial& trial);
Result<void> check_list(Trial& trial);
Result<void> check_long_list(Trial& trial);
Result<void> check_whole_names(Trial& trial);
Result<void> check_address_order(Trial& trial);

Result<void> check_create(Trial& trial);
Result<void> check_repeated_create(Trial& trial);
Result<void> check_lost_reply(Trial& trial);
Result<void> check_no_adoption(Trial& trial);
Result<void> check_spec_fields(Trial& trial);
Result<void> check_metadata(Trial& trial);
Result<void> check_cancellation(Trial& trial);
Result<void> check_repeated_delete(Trial& trial);
/// Also the suite's clean-up.
Result<void> check_nothing_leaked(Trial& trial);

Result<void> check_declared_capabilities(Trial& trial);
Result<void> check_power_control(Trial& trial);
Result<void> check_reboot(Trial& trial);
Result<void> check_console_output(Trial& trial);
Result<void> check_batch_lookup(Trial& trial);
Result<void> check_floating_ips(Trial& trial);
Result<void> check_owned_resources(Trial& trial);
Result<void> check_security_groups(Trial& trial);
Result<void> check_routes(Trial& trial);
Result<void> check_part_names(Trial& trial);
Result<void> check_confirmed_removal(Trial& trial);
Result<void> check_spec_check(Trial& trial);
Result<void> check_diagnostics(Trial& trial);

/// Why the rules below do not apply. Empty if they do.
std::string_view unless_balancers_offered(const Trial& trial);
Result<void> check_balancer_create(Trial& trial);
Result<void> check_balancer_steady(Trial& trial);
Result<void> check_balancer_edits(Trial& trial);
Result<void> check_balancer_isolation(Trial& trial);
Result<void> check_balancer_lost_reply(Trial& trial);
/// Also their clean-up.
Result<void> check_balancer_removal(Trial& trial);

}  // namespace davit::testing::conformance
