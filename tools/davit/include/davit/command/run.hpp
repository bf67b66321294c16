#pragma once

#include <vector>

#include <davit/cloud/registry.hpp>

namespace davit::command {

/// The whole `davit` command, with `providers` beside the built-in ones; one of the same name
/// replaces a built-in one. It handles SIGINT and SIGTERM. Gives the exit status: 0, 1 for a
/// failure, or 2 for a command line that cannot be parsed.
int run(int argc, const char* const* argv, const std::vector<ProviderEntry>& providers = {});

}  // namespace davit::command
