#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <davit/kit/process.hpp>
#include <davit/kube/config.hpp>

namespace davit::kube::configuration {

/// What a token file or a plugin gives.
struct Credential {
  Secret token;
  std::string certificate;
  Secret key;
  TimePoint good_until = TimePoint::max();
};

bool has_static_credentials(const Config& config);

/// `text` without the white space around it. Fails, naming `source`, unless it fits a header.
Result<Secret> bearer_token(std::string_view text, std::string_view source);

/// Reads the ExecCredential that `plugin` printed. The error quotes none of it.
Result<Credential> credential_from(const kit::CommandOutcome& outcome, const ExecPlugin& plugin,
                                   const Clock& clock);

/// Runs `plugin` for the cluster of `config`.
Task<Credential> run_plugin(Context context, ExecPlugin plugin, Config config);

}  // namespace davit::kube::configuration
