#pragma once

#include <memory>
#include <optional>
#include <string>

#include <davit/ec2/provider.hpp>
#include <davit/kit/login.hpp>

#include "query_client.hpp"
#include "recent.hpp"
#include "token_history.hpp"

namespace davit::ec2 {

inline constexpr std::string_view provider_name = "aws";

/// Credentials, and whose they are.
struct Identity {
  Credentials credentials;
  Scope scope;
  std::string arn;
};

struct ElasticIp {
  std::string allocation_id;
  /// The public address, or in a Wavelength Zone the carrier's.
  std::string address;
  std::optional<OwnerMark> owner;
  /// Where it can be used: the region, or a group of Local Zones. Empty for the region.
  std::string border_group;
  /// Each is empty while it is not attached.
  std::string association_id;
  std::string interface_id;
  std::string instance_id;
  std::string private_address;
};

/// What this process has made in one account, and searches do not show.
struct Memory {
  explicit Memory(const Clock& clock) : launches(clock), allocations(clock) {}

  Recent<InstanceStatus> launches;
  Recent<ElasticIp> allocations;
  /// Instances that were launched without the tags that were sent, and are not yet terminated.
  std::vector<OwnedResource> unmarked;
};

/// What the calls of one provider share.
class Session {
 public:
  /// `config` must be complete.
  Session(Context context, Config config, std::shared_ptr<CredentialSource> source,
          const std::shared_ptr<http::Transport>& transport);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Config& config() const { return config_; }

  /// Callers share one login, and STS is asked once for each set of credentials.
  Task<std::shared_ptr<const Identity>> identity() { return login_.get(); }
  /// EC2 has refused these, so the next `identity` logs in again.
  void distrust(const Identity& refused);

  QueryClient ec2;
  QueryClient elb;
  TokenHistory tokens;
  std::map<Scope, Memory> memories;

 private:
  Task<kit::Grant<Identity>> log_in();
  Task<Identity> identify(Credentials credentials);

  Context context_;
  Config config_;
  std::shared_ptr<CredentialSource> source_;
  QueryClient sts_;
  kit::Login<Identity> login_;
  /// The last that STS accepted, unless EC2 has refused it since.
  std::shared_ptr<const Identity> verified_;
  TimePoint next_distrust_ = TimePoint::min();
};

}  // namespace davit::ec2
