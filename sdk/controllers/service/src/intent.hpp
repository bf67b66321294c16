#pragma once

#include "status_update.hpp"

namespace davit::service {

/// What the deletion timestamp and the abandon annotation ask for.
Intent intent_of(const kube::ObjectMeta& metadata);
/// For `Intent::leave_alone`.
StatusUpdate why_left_alone(const kube::ObjectMeta& metadata);

}  // namespace davit::service
