#pragma once

#include <string>
#include <vector>

#include <davit/core/file.hpp>
#include <davit/http/server.hpp>

#include "flags.hpp"

namespace davit::command {

/// A certificate's file and its key's, and the host names that they are for.
struct KeyPairFiles {
  std::string certificate;
  std::string key;
  std::vector<std::string> names;
};

/// The `--tls-*` flags.
struct TlsFlags {
  KeyPairFiles files;
  std::string directory;
  std::vector<KeyPairFiles> named_files;
  /// Only the members for TLS rules are set.
  http::ServerOptions rules;

  void declare(const Flags& flags);
};

/// The certificates that the flags name, as their files hold them.
class ServingCertificates {
 public:
  /// Reads them into `options`, with a self-signed one if none is named.
  static Result<ServingCertificates> open(const TlsFlags& flags, Logger& log,
                                          http::ServerOptions& options);

  /// Gives `server` what the files hold by now, as after a renewal.
  Result<void> refresh(http::Server& server);

 private:
  Result<void> read();
  Result<http::ServerIdentity> read_pair(const KeyPairFiles& pair);

  FileReader reader_;
  KeyPairFiles files_;
  std::vector<KeyPairFiles> named_files_;
  http::ServerIdentity identity_;
  std::vector<http::NamedIdentity> named_;
};

}  // namespace davit::command
