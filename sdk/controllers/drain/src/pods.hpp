#pragma once

#include <vector>

#include <davit/kube/client.hpp>
#include <davit/kube/node.hpp>
#include <davit/kube/pod.hpp>

namespace davit::drain {

enum class Treatment { leave, evict, await_completion, await_termination };

struct Resident {
  kube::Pod pod;
  Treatment treatment = Treatment::evict;
};

bool is_unreachable(const kube::Node& node);

/// The Node's pods, each with what a drain does about it.
Task<std::vector<Resident>> residents_of(kube::Client client, kube::Node node);

}  // namespace davit::drain
