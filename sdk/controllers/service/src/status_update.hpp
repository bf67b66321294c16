#pragma once

#include <string>
#include <string_view>

#include <davit/kube/object.hpp>

#include "record.hpp"

// What users are told about an instance or a binding.
namespace davit::service {

/// The stems of the reasons for one piece of work, such as "Provision", "Provisioning" and
/// "Provisioned".
struct Verb {
  std::string_view noun;
  std::string_view ongoing;
  std::string_view done;
};

/// How instances and bindings differ, as far as the state machine can tell.
struct Traits {
  Verb creation;
  Verb deletion;
  bool is_binding = false;

  [[nodiscard]] Verb verb(Work work) const;
  [[nodiscard]] std::string_view noun() const { return is_binding ? "binding" : "instance"; }
};

/// What the conditions are to say.
struct StatusUpdate {
  enum class Kind { settled, progress, warning, paused };

  Kind kind = Kind::progress;
  std::string reason;
  std::string message;
  /// Whether it merits an event even though the reason stays the same.
  bool news = false;
};

StatusUpdate ongoing(const Verb& verb, std::string message);
StatusUpdate failed(const Verb& verb, std::string message);
/// Something that the work needs is missing.
StatusUpdate blocked(const Verb& verb, std::string message);
StatusUpdate completed(const Traits& traits, Work work, const Record& record);
StatusUpdate lost(const Traits& traits, const Record& record);
/// For `Action::wait_for_access`.
StatusUpdate held(const Verb& verb, const Record& record);

inline constexpr std::string_view synced_condition = "Synced";

/// Sets the Ready and Synced conditions of `record`, which is the status of that object.
void show(const StatusUpdate& status, Record& record, const Traits& traits,
          const kube::ObjectMeta& metadata, WallTime now);

}  // namespace davit::service
