#pragma once

#include <string>
#include <string_view>

#include <davit/runtime/status_writer.hpp>

#include "resources.hpp"

// What users are told about an instance or a binding.
namespace davit::service {

using runtime::Severity;
using runtime::StatusUpdate;

/// The stems of the reasons for one piece of work, such as "Provision", "Provisioning" and
/// "Provisioned".
struct Verb {
  std::string_view noun;
  std::string_view ongoing;
  std::string_view done;
};

/// How instances and bindings differ, as far as the state machine can tell.
struct Traits {
  kube::Resource resource;
  Verb creation;
  Verb deletion;
  bool is_binding = false;

  [[nodiscard]] Verb verb(Work work) const;
  [[nodiscard]] std::string_view noun() const { return is_binding ? "binding" : "instance"; }
};

inline constexpr Traits instance_traits{
    .resource = instance_resource,
    .creation = {.noun = "Provision", .ongoing = "Provisioning", .done = "Provisioned"},
    .deletion = {.noun = "Deprovision", .ongoing = "Deprovisioning", .done = "Deprovisioned"}};
inline constexpr Traits binding_traits{
    .resource = binding_resource,
    .creation = {.noun = "Bind", .ongoing = "Binding", .done = "Bound"},
    .deletion = {.noun = "Unbind", .ongoing = "Unbinding", .done = "Unbound"},
    .is_binding = true};

StatusUpdate warning(std::string reason, std::string message);
StatusUpdate ongoing(const Verb& verb, std::string message);
StatusUpdate failed(const Verb& verb, std::string message);
/// Something that the work needs is missing.
StatusUpdate blocked(const Verb& verb, std::string message);
StatusUpdate completed(const Traits& traits, Work work, const Record& record);
StatusUpdate lost(const Traits& traits, const Record& record);
/// For `Action::wait_for_access`.
StatusUpdate held(const Verb& verb, const Record& record);
/// For `Action::stand_by`.
StatusUpdate left_alone(const kube::ObjectMeta& metadata);
StatusUpdate abandoned(const Record& record);

inline constexpr std::string_view synced_condition = "Synced";

/// Sets the conditions Ready and Synced of `record`, which is the writer's status.
void set_conditions(runtime::StatusWriterBase& writer, const Record& record, const Traits& traits,
                    const StatusUpdate& update);

}  // namespace davit::service
