#pragma once

#include <davit/http/transport.hpp>

#include "plan.hpp"

// Credentials that something on this machine gives out. `transport` must use no proxy.
namespace davit::ec2 {

/// Those of this instance's role, through IMDSv2 alone.
Task<Credentials> fetch_instance_role(http::Transport& transport, InstanceMetadata service);

/// `token` may be empty.
Task<Credentials> fetch_container_role(http::Transport& transport, std::string url, Secret token);

/// Runs the command in `sh`.
Task<Credentials> run_credential_process(Context context, Environment environment,
                                         CredentialProcess process);

}  // namespace davit::ec2
