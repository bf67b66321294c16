#pragma once

#include <map>
#include <memory>
#include <string>

#include "pairing.hpp"

namespace davit::testing::pairing {

/// A cloud whose calls go through a `Run`.
class Site {
 public:
  /// How many there are of each `ResourceKind`, whatever the cloud's API hides.
  using Contents = std::map<std::string, int>;

  virtual ~Site() = default;

  /// For a new process.
  virtual std::shared_ptr<Provider> connect(std::stop_token process) = 0;
  [[nodiscard]] virtual Contents contents() const = 0;
};

/// Each call of the fake provider is an outside call.
std::unique_ptr<Site> make_fake_site(Run& run, Duration lag = {});
/// Each HTTP request of the real provider is one.
std::unique_ptr<Site> make_openstack_site(Run& run);

}  // namespace davit::testing::pairing
