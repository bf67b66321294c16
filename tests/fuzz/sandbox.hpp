#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kit/config_text.hpp>

#include "support/files.hpp"

namespace davit::fuzz {

/// What the seeds give as each secret's value.
inline constexpr std::string_view secret_value = "Hunter2";

/// A fuzzer's input as files, which lines of a lone "@" part. While it lives, `read_file` finds no
/// file but these and "a.pem", whatever path they name.
class Sandbox {
 public:
  /// Files beyond those of `input` are not made.
  Sandbox(std::string_view input, std::initializer_list<std::string_view> names);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_.path(); }
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

  /// Saves each file again with a byte order mark and CRLF.
  void save_as_on_windows();

  /// `shown` may hold `secret_value` only if a file has it outside the value of a secret's key.
  void require_no_secret(std::string_view shown) const;
  void require_no_secret(const kit::Warnings& warnings) const;

 private:
  testing::TempDir directory_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace davit::fuzz
