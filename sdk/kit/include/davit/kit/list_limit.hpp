#pragma once

#include <cstddef>
#include <set>
#include <string_view>

#include <davit/core/result.hpp>

namespace davit::kit {

/// Bounds a whole list, which a limit on each of its pages does not. Use one for each list.
class ListLimit {
 public:
  static constexpr std::size_t max_pages = 10'000;
  static constexpr std::size_t default_max_bytes = std::size_t{1} << 30U;

  explicit ListLimit(std::size_t max_bytes = default_max_bytes) : max_bytes_(max_bytes) {}

  /// Counts a page of `bytes`, whose `next_token` is empty if it is the last. Fails with
  /// `Code::bad_reply` past a limit, or if the token has come before.
  [[nodiscard]] Result<void> add_page(std::size_t bytes, std::string_view next_token);

 private:
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::set<std::size_t> token_hashes_;
};

}  // namespace davit::kit
