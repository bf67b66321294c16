#pragma once

#include <davit/cloud/registry.hpp>

namespace consumer {

/// The provider "toy", with every capability. All that one entry makes share a cloud in memory,
/// which starts with the instance "web".
davit::ProviderEntry toy_entry();

}  // namespace consumer
