#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <davit/core/task.hpp>

namespace davit::kit {

struct Page {
  std::size_t bytes = 0;
  /// The cursor of the next page: a marker, a token or a number. Empty on the last page.
  std::string next;
};

/// Calls `read_page` with no cursor, and then with each that it gives. It succeeds only after the
/// last page. Past 10,000 pages or 1 GiB, or if a cursor comes twice, it fails with
/// `Code::bad_reply` and names `operation`.
Task<void> for_each_page(std::string operation,
                         std::function<Task<Page>(std::string cursor)> read_page);

/// The value of `parameter` in a link to the next page. Nothing else of a link is used: its host is
/// often wrong behind a proxy, and credentials must not follow it.
Result<std::string> cursor_in_link(std::string_view link, std::string_view parameter);

}  // namespace davit::kit
