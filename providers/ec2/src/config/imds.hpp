#pragma once

#include <memory>
#include <string>

#include <davit/core/context.hpp>
#include <davit/ec2/credentials.hpp>

namespace davit::ec2 {

/// The credentials of this instance's role, through IMDSv2 alone and never through a proxy.
Result<std::shared_ptr<CredentialSource>> make_imds_source(const Context& context,
                                                           std::string endpoint);

}  // namespace davit::ec2
