#include <algorithm>
#include <set>

#include <davit/http/url.hpp>
#include <davit/kit/paging.hpp>

namespace davit::kit {

Task<void> for_each_page(std::string operation,
                         std::function<Task<Page>(std::string cursor)> read_page) {
  constexpr std::size_t max_pages = 10'000;
  constexpr std::size_t max_mebibytes = 1024;
  std::size_t bytes = 0;
  std::set<std::size_t> cursor_hashes;
  for (Page page;;) {
    DAVIT_CO_TRY(page, co_await read_page(page.next));
    bytes += page.bytes;
    if (bytes > (max_mebibytes << 20U)) {
      co_return fail(Code::bad_reply, "{}: the list is larger than {} MiB", operation,
                     max_mebibytes);
    }
    if (page.next.empty()) co_return ok();
    const bool is_new = cursor_hashes.insert(std::hash<std::string>()(page.next)).second;
    if (!is_new || cursor_hashes.size() >= max_pages) {
      co_return fail(Code::bad_reply, "{}: the list has pages that never end", operation);
    }
  }
}

Result<std::string> cursor_in_link(std::string_view link, std::string_view parameter) {
  // The link may be relative.
  const auto query = link.substr(std::min(link.find('?'), link.size()));
  const auto url = http::Url::parse(fmt::format("http://page/{}", query));
  auto cursor = url ? url->parameter(parameter) : "";
  if (!cursor.empty()) return cursor;
  return fail(Code::bad_reply, "the link to the next page has no {}", parameter);
}

}  // namespace davit::kit
