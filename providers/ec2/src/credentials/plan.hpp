#pragma once

#include <string>
#include <variant>
#include <vector>

#include "../config/sources.hpp"

namespace davit::ec2 {

struct Role {
  std::string arn;
  /// Each may be empty.
  std::string session_name;
  std::string external_id;
  std::string duration_seconds;
  /// What the role's trust policy sees as aws:SourceAccount and aws:SourceArn.
  std::string source_account;
  std::string source_arn;

  friend bool operator==(const Role&, const Role&) = default;
};

struct WebIdentity {
  Role role;
  std::string token_file;

  friend bool operator==(const WebIdentity&, const WebIdentity&) = default;
};

struct CredentialProcess {
  Secret command;

  friend bool operator==(const CredentialProcess&, const CredentialProcess&) = default;
};

/// The agent of ECS, or of EKS Pod Identity.
struct ContainerEndpoint {
  std::string url;
  /// The file wins. Both may be empty.
  std::string token_file;
  Secret token;

  friend bool operator==(const ContainerEndpoint&, const ContainerEndpoint&) = default;
};

struct InstanceMetadata {
  std::string url;

  friend bool operator==(const InstanceMetadata&, const InstanceMetadata&) = default;
};

using BaseCredentials =
    std::variant<Credentials, WebIdentity, CredentialProcess, ContainerEndpoint, InstanceMetadata>;

/// How to get credentials: fetch `base`, then assume each role with those of the one before.
struct CredentialPlan {
  BaseCredentials base;
  std::vector<Role> roles;
  /// Whether an edit of the shared files could change it.
  bool follows_files = false;
};

/// Chooses as AWS's SDK for Go does. It reads no file and makes no request.
Result<CredentialPlan> plan_credentials(const SettingSources& from, std::string_view region);

/// Follows the plan for `from`. It fetches nothing yet. `config` must be complete.
Result<std::shared_ptr<CredentialSource>> make_credential_chain(
    Context context, Config config, SettingSources from, http::TransportFactory make_transport);

}  // namespace davit::ec2
