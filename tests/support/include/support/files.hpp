#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace davit::testing {

/// A directory that is removed with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes the file, making its parents, and gives its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes);

 private:
  std::filesystem::path path_;
};

/// A path in the checkout.
std::filesystem::path source_path(std::string_view relative);

/// A path in the reference data, which is kept outside the checkout: `$DAVIT_TEST_DATA`, or else
/// `../shared/data`. Empty where that is absent, and the test then skips.
std::optional<std::filesystem::path> reference_data(std::string_view relative);

}  // namespace davit::testing
