#pragma once

#include <string>
#include <string_view>

#include "resources.hpp"

// An owner id is bound to its object's kind, namespace and name. It lives in the status, and in an
// annotation for backups to keep. The broker knows the resource by a digest of it, so no copied or
// forged annotation can name the resource of another object.
namespace davit::service {

inline constexpr std::string_view record_annotation = "davit.dev/service-record";

/// The instance id or binding id. It is shaped as a UUID, which many brokers demand.
std::string external_id(std::string_view owner);

/// The object's status if it was written for this very object. Otherwise what a backup kept of
/// it, or nothing for a copy.
Record own_record(const ServiceInstance& instance);
Record own_record(const ServiceBinding& binding);

/// Brings the annotation in line with the status.
void mirror_record(kube::ObjectMeta& metadata, const Record& record);

}  // namespace davit::service
