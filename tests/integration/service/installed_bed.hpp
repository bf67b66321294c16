#pragma once

#include "support/davit_program.hpp"

namespace davit::service {

/// With what `davit manifests` installs, and a kubeconfig of its ServiceAccount.
struct InstalledBed : testing::KubeBed {
  InstalledBed() {
    testing::apply_manifests(*this);
    kubeconfig = testing::account_kubeconfig(*this, files);
  }

  testing::TempDir files;
  std::filesystem::path kubeconfig;
};

inline InstalledBed& installed_bed() {
  static InstalledBed bed;
  return bed;
}

}  // namespace davit::service
