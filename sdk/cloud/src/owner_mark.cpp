#include <algorithm>

#include <davit/cloud/owner_mark.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

Result<void> validate_mark_part(std::string_view part, std::string_view value) {
  constexpr std::size_t longest = 63;
  if (!value.empty() && value.size() <= longest &&
      std::ranges::all_of(value, text::is_label_character)) {
    return ok();
  }
  return fail(Code::invalid_argument,
              "the owner mark's {} '{}' must be 1 to {} letters, digits, '-', '_' or '.'", part,
              value, longest);
}

}  // namespace

Result<void> OwnerMark::validate() const {
  DAVIT_CHECK(validate_mark_part("cluster", cluster));
  return validate_mark_part("owner", owner);
}

}  // namespace davit
