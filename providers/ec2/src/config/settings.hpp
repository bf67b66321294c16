#pragma once

#include <filesystem>
#include <memory>

#include <davit/core/detail/config_text.hpp>
#include <davit/ec2/provider.hpp>

namespace davit::ec2 {

struct Settings {
  Config config;
  std::shared_ptr<CredentialSource> credentials;
  detail::Warnings warnings;
};

/// Each setting comes from `file` if there is one, or else the environment, or else the profile.
/// It makes no request.
Result<Settings> load_settings(const Context& context, const std::filesystem::path& file,
                               const Environment& environment,
                               const http::TransportFactory& make_transport = http::make_transport);

}  // namespace davit::ec2
