#include "pem.hpp"

#include <filesystem>
#include <set>

#include <openssl/err.h>
#include <openssl/x509.h>

#include <davit/core/environment.hpp>
#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

namespace davit::http {
namespace {

struct PemBlock {
  std::string heading;
  bool encrypted = false;
  /// Empty if the block is damaged.
  std::string der;

  [[nodiscard]] const unsigned char* bytes() const {
    return reinterpret_cast<const unsigned char*>(der.data());
  }
  [[nodiscard]] long size() const { return static_cast<long>(der.size()); }
};

/// OpenSSL's reader would stop at a damaged block, and at a blank line within one.
std::vector<PemBlock> blocks_of(std::string_view pem) {
  constexpr std::string_view begin = "-----BEGIN ";
  std::vector<PemBlock> blocks;
  std::string body;
  bool within = false;
  if (pem.starts_with("\uFEFF")) pem.remove_prefix(3);
  for (const auto line : text::split(pem, '\n')) {
    if (line.starts_with(begin)) {
      const auto title = line.substr(begin.size());
      blocks.emplace_back(std::string(title.substr(0, title.find('-'))),
                          title.contains("ENCRYPTED"));
      body.clear();
      within = true;
    } else if (within && line.starts_with("-----END ")) {
      blocks.back().der = text::base64_decode(body).value_or("");
      within = false;
    } else if (within && line.contains(':')) {
      blocks.back().encrypted |= line.contains("ENCRYPTED");
    } else if (within) {
      body += line;
    }
  }
  return blocks;
}

/// Null for an entry that is damaged. Parsing is slow, so one that repeats is left out.
std::vector<Owned<X509>> certificates_in(std::string_view pem) {
  std::set<std::string> seen;
  std::vector<Owned<X509>> certificates;
  for (const auto& block : blocks_of(pem)) {
    if (!block.heading.ends_with("CERTIFICATE") || !seen.insert(block.der).second) continue;
    const auto* bytes = block.bytes();
    // OpenSSL's "TRUSTED CERTIFICATE" adds the uses for which it is trusted or refused.
    certificates.emplace_back(d2i_X509_AUX(nullptr, &bytes, block.size()));
  }
  ERR_clear_error();
  return certificates;
}

std::string text_of_regular_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) ? read_text_file(path).value_or("") + '\n' : "";
}

}  // namespace

Result<std::vector<Owned<X509>>> read_certificates(std::string_view pem, std::string_view subject) {
  auto certificates = certificates_in(pem);
  if (certificates.empty()) {
    return fail(Code::invalid_argument, "the {} holds no PEM certificate", subject);
  }
  if (!certificates.front()) {
    return fail(Code::invalid_argument, "entry 1 of the {} is no valid PEM certificate", subject);
  }
  std::erase(certificates, nullptr);
  return certificates;
}

Result<std::vector<Owned<X509>>> read_authorities(std::string_view pem) {
  auto authorities = certificates_in(pem);
  std::erase(authorities, nullptr);
  if (authorities.empty()) return read_certificates(pem, "CA bundle");
  return authorities;
}

std::vector<Owned<X509>> read_system_authorities() {
  const auto environment = Environment::of_process();
  const auto bundle = environment.get("SSL_CERT_FILE");
  auto pem = text_of_regular_file(bundle.empty() ? X509_get_default_cert_file() : bundle);
  auto directories = environment.get("SSL_CERT_DIR");
  if (directories.empty()) {
    directories = fmt::format("/etc/ssl/certs:/etc/pki/tls/certs:{}", X509_get_default_cert_dir());
  }
  for (const auto directory : text::split(directories, ':')) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; entry != end;
         entry.increment(error)) {
      pem += text_of_regular_file(entry->path());
    }
  }
  return read_authorities(pem).value_or(std::vector<Owned<X509>>());
}

Result<Owned<EVP_PKEY>> read_key(const Secret& pem, std::string_view owner) {
  for (const auto& block : blocks_of(pem.reveal())) {
    if (!block.heading.ends_with("PRIVATE KEY")) continue;
    if (block.encrypted) {
      return fail(Code::invalid_argument, "the {} key is encrypted; decrypt it with `openssl pkey`",
                  owner);
    }
    const auto* bytes = block.bytes();
    Owned<EVP_PKEY> key(d2i_AutoPrivateKey(nullptr, &bytes, block.size()));
    ERR_clear_error();
    if (key) return key;
  }
  return fail(Code::invalid_argument, "the {} key is missing, or is no PEM private key", owner);
}

}  // namespace davit::http
