#pragma once

#include <string>

#include <davit/cloud/cloud.hpp>

// Two optional capabilities, and the calls that use them. From a `BlockingCloud`:
// `cloud.call(read_console, id)`.
namespace davit {

/// `soft` asks the guest to restart, and `hard` cuts its power.
enum class RebootKind { soft, hard };

class RebootControl {
 public:
  virtual ~RebootControl() = default;

  /// Asks for it. Fails with `Code::not_found` if the instance is gone, and otherwise as
  /// `PowerControl` does. It is not repeated after an error that `may_have_taken_effect`.
  virtual Task<void> reboot(InstanceIdentifier id, RebootKind kind) = 0;
};

class ConsoleOutput {
 public:
  virtual ~ConsoleOutput() = default;

  /// What the cloud has kept of the serial console, as the guest wrote it. It may be empty.
  virtual Task<std::string> console_output(InstanceIdentifier id) = 0;
};

Task<void> reboot_instance(Cloud cloud, InstanceIdentifier id, RebootKind kind = RebootKind::soft);
/// Safe to print: colours are dropped, and other control characters but tabs and line ends escaped.
Task<std::string> read_console(Cloud cloud, InstanceIdentifier id);

}  // namespace davit
