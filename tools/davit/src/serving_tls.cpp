#include "serving_tls.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>

namespace davit::command {
namespace {

/// The flag takes IANA's numbers.
constexpr auto key_exchange_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"23", "P-256"},
    {"24", "P-384"},
    {"25", "P-521"},
    {"29", "X25519"},
    {"4587", "SecP256r1MLKEM768"},
    {"4588", "X25519MLKEM768"},
    {"4589", "SecP384r1MLKEM1024"},
});

Result<void> add_key_exchange(std::vector<std::string>& names, std::string_view number) {
  for (const auto& [known, name] : key_exchange_names) {
    if (known != number) continue;
    names.emplace_back(name);
    return ok();
  }
  return fail(Code::invalid_argument, "expected the numbers of curves, such as 23,29");
}

Result<void> set_min_version(http::TlsVersion& version, std::string_view name) {
  constexpr auto met_by_1_2 =
      std::to_array<std::string_view>({"", "VersionTLS10", "VersionTLS11", "VersionTLS12"});
  if (name != "VersionTLS13" && std::ranges::count(met_by_1_2, name) == 0) {
    return fail(Code::invalid_argument, "expected VersionTLS12 or VersionTLS13");
  }
  version = name == "VersionTLS13" ? http::TlsVersion::v1_3 : http::TlsVersion::v1_2;
  return ok();
}

Result<KeyPairFiles> parse_named_pair(std::string_view text) {
  const auto colon = std::min(text.find(':'), text.size());
  const auto paths = text::split_list(text.substr(0, colon));
  if (paths.size() != 2) return fail(Code::invalid_argument, "expected CERT,KEY[:NAME,...]");
  return KeyPairFiles{.certificate = paths[0],
                      .key = paths[1],
                      .names = text::split_list(text.substr(std::min(colon + 1, text.size())))};
}

KeyPairFiles default_pair(const TlsFlags& flags, Logger& log) {
  if (!flags.files.key.empty() || flags.directory.empty()) return flags.files;
  const auto stem = flags.directory + "/cloud-controller-manager";
  std::error_code unreadable;
  if (std::filesystem::exists(stem + ".crt", unreadable)) {
    return {.certificate = stem + ".crt", .key = stem + ".key"};
  }
  log.warning("--cert-dir holds no certificate, so a self-signed one is kept in memory",
              {{"file", stem + ".crt"}});
  return {};
}

}  // namespace

void TlsFlags::declare(const Flags& flags) {
  flags.text("--tls-cert-file", "FILE", files.certificate, "By default, a self-signed one");
  flags.text("--tls-private-key-file", "FILE", files.key, "The certificate's key");
  flags.text("--cert-dir", "DIR", directory,
             "In place of those two: holds cloud-controller-manager.crt and .key");
  flags.custom("--tls-sni-cert-key", "CERT,KEY[:NAMES]",
               "A certificate for some host names (repeatable)", "",
               [this](const std::string& text) -> Result<void> {
                 DAVIT_TRY(auto pair, parse_named_pair(text));
                 named_files.push_back(std::move(pair));
                 return ok();
               });
  flags.custom(
      "--tls-min-version", "VERSION", "Or VersionTLS13", "VersionTLS12",
      [this](const std::string& name) { return set_min_version(rules.min_tls_version, name); });
  flags.list("--tls-cipher-suites", "LIST", "The only suites of TLS 1.2",
             [this](const std::string& name) {
               // Go has a shorter name for these two.
               rules.cipher_suites.push_back(name.ends_with("_POLY1305") ? name + "_SHA256" : name);
               return ok();
             });
  flags.list(
      "--tls-curve-preferences", "LIST", "The only key exchanges, by number",
      [this](const std::string& number) { return add_key_exchange(rules.key_exchanges, number); });
}

Result<ServingCertificates> ServingCertificates::open(const TlsFlags& flags, Logger& log,
                                                      http::ServerOptions& options) {
  if (flags.files.certificate.empty() != flags.files.key.empty()) {
    return fail(Code::invalid_argument, "--tls-cert-file and --tls-private-key-file go together");
  }
  ServingCertificates certificates;
  certificates.files_ = default_pair(flags, log);
  certificates.named_files_ = flags.named_files;
  if (certificates.files_.key.empty()) {
    DAVIT_TRY(certificates.identity_, http::ServerIdentity::self_signed());
  }
  DAVIT_CHECK(certificates.read());
  options.tls = certificates.identity_;
  options.named_identities = certificates.named_;
  return certificates;
}

Result<void> ServingCertificates::refresh(http::Server& server) {
  if (files_.key.empty() && named_files_.empty()) return ok();
  DAVIT_CHECK(read());
  return server.replace_identities(identity_, named_);
}

Result<void> ServingCertificates::read() {
  if (!files_.key.empty()) {
    DAVIT_TRY(identity_, read_pair(files_));
  }
  named_.clear();
  for (const auto& pair : named_files_) {
    DAVIT_TRY(auto identity, read_pair(pair));
    named_.push_back({.identity = std::move(identity), .names = pair.names});
  }
  return ok();
}

Result<http::ServerIdentity> ServingCertificates::read_pair(const KeyPairFiles& pair) {
  DAVIT_TRY(auto certificate, reader_.read_text(pair.certificate));
  DAVIT_TRY(auto key, reader_.read_text(pair.key));
  return http::ServerIdentity{.certificate = std::move(certificate), .key = Secret(std::move(key))};
}

}  // namespace davit::command
