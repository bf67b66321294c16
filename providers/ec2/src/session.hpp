#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/core/sync.hpp>
#include <davit/ec2/provider.hpp>

#include "query.hpp"
#include "recent.hpp"
#include "refusal.hpp"

namespace davit::ec2 {

inline constexpr std::string_view provider_name = "aws";

/// Credentials, and whose they are.
struct Identity {
  Credentials credentials;
  Scope scope;
  std::string arn;
};

struct Reply {
  xml::Document document;
  std::optional<Refusal> refusal;

  [[nodiscard]] bool refused_with(std::string_view aws_code) const {
    return refusal && refusal->aws_code == aws_code;
  }
};

struct ElasticIp {
  std::string allocation_id;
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

enum class Service { ec2, sts };

/// What the calls of one provider share.
class Session {
 public:
  /// `config` must be complete.
  Session(Context context, Config config, std::shared_ptr<CredentialSource> source,
          std::shared_ptr<http::Transport> transport);

  [[nodiscard]] const Config& config() const { return config_; }

  /// Concurrent callers share one fetch, and STS is asked once for each set of credentials.
  Task<std::shared_ptr<const Identity>> identity();
  /// AWS has refused these, so the next `identity` fetches.
  void distrust(const Identity& refused);

  /// An error means that no reply was understood. No message shows any of `secrets`.
  Task<Reply> send(Service service, Credentials credentials, Call call,
                   std::vector<Secret> secrets);

  /// How long EC2 has been saying that this client token made an instance that it does not show.
  Duration time_unexplained(const std::string& token);

  Recent<InstanceStatus> launches;
  Recent<ElasticIp> allocations;

 private:
  [[nodiscard]] bool is_fresh() const;
  Task<void> refresh();
  Task<void> identify(Credentials credentials);

  Context context_;
  Config config_;
  std::shared_ptr<CredentialSource> source_;
  std::shared_ptr<http::Transport> transport_;
  Semaphore refreshing_{1};
  std::shared_ptr<const Identity> identity_;
  TimePoint next_fetch_;
  std::map<std::string, TimePoint> unexplained_since_;
};

}  // namespace davit::ec2
