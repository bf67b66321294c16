#pragma once

#include <davit/cloud/registry.hpp>

#include "vendor_sdk.hpp"

davit::ProviderEntry provider_entry();

/// Tests give it a client that fails.
std::shared_ptr<davit::Provider> make_provider(davit::Context context,
                                               std::shared_ptr<vendor::Client> client);
