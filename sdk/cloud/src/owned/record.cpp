#include <algorithm>

#include <davit/cloud/owned/record.hpp>

namespace davit::owned {

Result<void> Entry::after_read(json::View view) const {
  if (view["state"].exists() && !kind.empty() && id.empty() == (state == State::expected))
    return ok();
  return fail(Code::invalid_argument, "needs a kind, a state, and an id unless it is Expected");
}

const Entry* Record::find(std::string_view kind, std::string_view name) const {
  const auto found = std::ranges::find_if(
      parts, [&](const Entry& entry) { return entry.is_kept() && entry.fits(kind, name); });
  return found != parts.end() ? &*found : nullptr;
}

}  // namespace davit::owned
