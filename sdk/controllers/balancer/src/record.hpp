#pragma once

#include <davit/cloud/owned/record.hpp>
#include <davit/kube/client.hpp>

namespace davit::balancer {

/// What `record_annotation` holds.
struct ServiceRecord : owned::Record {
  DAVIT_STRUCT(ServiceRecord);
  DAVIT_BASE(owned::Record);
  kube::StringMap DAVIT_FIELD(annotations, "Those of the provider's that no user has written.");
  std::vector<std::string> DAVIT_FIELD(warnings, "Digests of those that an event has told of.");

  /// Whether the cloud may hold something of it.
  [[nodiscard]] bool holds_anything() const;
  /// False in a copy of the Service under another name or namespace.
  [[nodiscard]] bool is_of(const kube::ObjectMeta& service) const;
  /// Drops the `annotations` that a user has since changed or removed.
  void forget_edited(const kube::ObjectMeta& service);
  /// It ends in a digest, so that an edit shows.
  [[nodiscard]] std::string to_text() const;
};

/// Empty if the annotation is missing or has been edited.
std::optional<ServiceRecord> read_record(const kube::ObjectMeta& service);
/// The same, and empty for another Service's.
std::optional<ServiceRecord> own_record(const kube::ObjectMeta& service);

// Upstream's role may not read the namespace kube-system. The cluster then goes by an alias, which
// is made of the UID of the API server's own Service.
inline kube::ObjectKey api_service() { return {.name = "kubernetes", .ns = "default"}; }
inline constexpr std::string_view alias_prefix = "api-";
inline std::string alias_from(const kube::ObjectMeta& service) {
  return std::string(alias_prefix) + service.uid;
}

// An abandoned balancer keeps this cluster's mark, while another cluster may serve with it. So a
// Lease, which the manager may create in any case, tells `davit orphans` to spare it.
Task<void> note_abandoned(kube::Client client, std::string owner_id);
Task<std::vector<std::string>> list_abandoned(kube::Client client);

}  // namespace davit::balancer
