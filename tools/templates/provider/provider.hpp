#pragma once

#include <davit/cloud/registry.hpp>

davit::ProviderEntry provider_entry();
