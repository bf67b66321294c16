#include <davit/cloud/plugin.hpp>

#include "provider.hpp"

DAVIT_PLUGIN(provider_entry())
