#include <functional>

#include <davit/kit/list_limit.hpp>

namespace davit::kit {

Result<void> ListLimit::add_page(std::size_t bytes, std::string_view next_token) {
  bytes_ += bytes;
  if (bytes_ > max_bytes_) {
    return fail(Code::bad_reply, "the list is larger than {} MiB", max_bytes_ >> 20U);
  }
  if (next_token.empty()) return ok();
  const bool is_new = token_hashes_.insert(std::hash<std::string_view>{}(next_token)).second;
  if (!is_new || token_hashes_.size() >= max_pages) {
    return fail(Code::bad_reply, "the list has pages that never end");
  }
  return ok();
}

}  // namespace davit::kit
