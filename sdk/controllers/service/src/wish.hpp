#pragma once

#include "notice.hpp"

namespace davit::service {

/// What the deletion timestamp and the abandon annotation ask for.
Wish wish_of(const kube::ObjectMeta& metadata);
/// For `Wish::leave_alone`.
Notice why_left_alone(const kube::ObjectMeta& metadata);

}  // namespace davit::service
