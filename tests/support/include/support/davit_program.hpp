#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/kube_bed.hpp"

namespace davit::testing {

/// Runs the `davit` that was built beside the tests. It sees no variables but these.
ProcessOptions davit_command(const std::vector<std::string>& arguments,
                             Environment environment = {});

/// Applies what `davit manifests` prints, with `parts` as its arguments, and waits until the
/// custom resources among them are served.
void apply_manifests(KubeBed& bed, const std::vector<std::string>& parts = {});

/// Writes into `files` a kubeconfig with a token of that ServiceAccount.
std::filesystem::path account_kubeconfig(KubeBed& bed, TempDir& files,
                                         const std::string& account = "davit",
                                         const std::string& ns = "kube-system");

}  // namespace davit::testing
