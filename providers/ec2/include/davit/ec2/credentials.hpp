#pragma once

#include <optional>
#include <string>

#include <davit/core/secret.hpp>
#include <davit/core/task.hpp>
#include <davit/core/time.hpp>

namespace davit::ec2 {

/// What signs requests to AWS.
struct Credentials {
  std::string access_key_id;
  Secret secret_access_key;
  /// Only temporary credentials have one.
  Secret session_token;
  /// Empty if they never do.
  std::optional<WallTime> expires;
  /// As for an instance's role, whose keys AWS goes on accepting while it cannot issue new ones.
  bool usable_after_expiry = false;

  friend bool operator==(const Credentials&, const Credentials&) = default;
};

/// Implement this to bring your own credentials. Any method added later will have a default.
class CredentialSource {
 public:
  virtual ~CredentialSource() = default;

  /// Called once at a time: from five minutes before the last ones expire, every ten seconds of
  /// use if they never do, and after AWS has refused them. While it fails, the last ones stay in
  /// use until they expire.
  virtual Task<Credentials> fetch() = 0;

  /// AWS has refused the last ones, so a source that keeps a copy should drop it.
  virtual void note_refusal() {}
};

}  // namespace davit::ec2
