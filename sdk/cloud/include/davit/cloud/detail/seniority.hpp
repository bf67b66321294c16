#pragma once

#include <tuple>

#include <davit/cloud/instance_status.hpp>

namespace davit::detail {

/// Of several instances with one mark, the first in this order is kept. Not part of the stable API.
inline auto seniority(const InstanceStatus& instance) {
  return std::tuple(instance.state() == InstanceState::deleting,
                    instance.fields().created.value_or(WallTime::max()), instance.identifier().id);
}

}  // namespace davit::detail
