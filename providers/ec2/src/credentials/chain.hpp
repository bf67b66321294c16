#pragma once

#include <memory>

#include <davit/ec2/provider.hpp>

#include "../config/sources.hpp"

namespace davit::ec2 {

/// The credentials that `from` asks for. It checks the settings, and fetches nothing yet. `config`
/// must be complete.
Result<std::shared_ptr<CredentialSource>> make_credential_chain(
    Context context, Config config, SettingSources from, http::TransportFactory make_transport);

}  // namespace davit::ec2
