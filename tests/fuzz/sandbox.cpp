#include "sandbox.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include <davit/core/file.hpp>
#include <davit/kit/ini.hpp>
#include <davit/kit/yaml.hpp>

#include "providers/ec2/src/config/shared_file.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

const Sandbox* live_sandbox = nullptr;

bool is_key_of_secret(std::string_view key) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"password", "token", "application-credential-secret", "trustee-password", "client-key-data",
       "aws_secret_access_key", "aws_session_token"});
  return std::ranges::any_of(keys, [&](auto one) { return kit::same_key(one, key); });
}

bool is_plain_use(std::string_view key, std::string_view value) {
  return key.contains(secret_value) || (value.contains(secret_value) && !is_key_of_secret(key));
}

bool has_plain_use(const kit::yaml::Node& node) {
  return is_plain_use(node.key, node.text) || std::ranges::any_of(node.children, has_plain_use);
}

bool section_has_plain_use(const kit::ini::Section& section) {
  return is_plain_use(section.name, section.subsection) ||
         std::ranges::any_of(section.entries, [](const kit::ini::Entry& entry) {
           return is_plain_use(entry.key, entry.value.value_or(""));
         });
}

bool file_has_plain_use(const std::filesystem::path& file) {
  const auto text = read_text_file(file).value_or("");
  for (const auto& sections : {kit::ini::parse(text, ""), ec2::parse_shared_file(text, "")}) {
    if (sections && std::ranges::any_of(*sections, section_has_plain_use)) return true;
  }
  const auto root = kit::yaml::parse(text, "");
  return root && root->kind == kit::yaml::Kind::map && has_plain_use(*root);
}

}  // namespace

Sandbox::Sandbox(std::string_view input, std::initializer_list<std::string_view> names) {
  constexpr std::string_view separator = "\n@\n";
  directory_.write("a.pem", "-----BEGIN CERTIFICATE-----\n");
  for (const auto name : names) {
    const auto end = input.find(separator);
    files_.push_back(directory_.write(name, input.substr(0, end)));
    if (end == std::string_view::npos) break;
    input.remove_prefix(end + separator.size());
  }
  live_sandbox = this;
}

Sandbox::~Sandbox() { live_sandbox = nullptr; }

void Sandbox::save_as_on_windows() {
  for (const auto& file : files_) {
    const auto text = read_text_file(file);
    if (!text) continue;
    std::string saved = "\xEF\xBB\xBF";
    for (const char character : *text) {
      if (character == '\n') saved += '\r';
      saved += character;
    }
    directory_.write(file.filename(), saved);
  }
}

void Sandbox::require_no_secret(std::string_view shown) const {
  require(!shown.contains(secret_value) || std::ranges::any_of(files_, file_has_plain_use),
          "no error or warning shows a secret");
}

void Sandbox::require_no_secret(const kit::Warnings& warnings) const {
  for (const auto& warning : warnings) require_no_secret(warning);
}

}  // namespace davit::fuzz

// The linker sends the program's calls of `fopen` here. A test shows that `read_file` is among
// them.
extern "C" std::FILE* __real_fopen(const char* path, const char* mode);

extern "C" std::FILE* __wrap_fopen(const char* path, const char* mode) {
  const auto* sandbox = davit::fuzz::live_sandbox;
  // libFuzzer writes down a finding while a sandbox lives.
  if (sandbox == nullptr || *mode != 'r') return __real_fopen(path, mode);
  const auto file = std::filesystem::path(path).lexically_normal();
  if (file.parent_path() == sandbox->directory()) return __real_fopen(file.c_str(), mode);
  errno = ENOENT;
  return nullptr;
}
