#pragma once

#include <filesystem>
#include <memory>

#include <davit/ec2/provider.hpp>
#include <davit/kit/config_text.hpp>

namespace davit::ec2 {

struct Settings {
  Config config;
  std::shared_ptr<CredentialSource> credentials;
  kit::Warnings warnings;
};

/// Each setting comes from `file` if there is one, or else the environment, or else the profile.
/// It makes no request.
Result<Settings> load_settings(const Context& context, const std::filesystem::path& file,
                               const Environment& environment,
                               const http::TransportFactory& make_transport = http::make_transport);

}  // namespace davit::ec2
