#include "subnet_choice.hpp"

#include <boost/regex.hpp>

#include <davit/core/text.hpp>

namespace davit::openstack::balancer {
namespace {

bool take_prefix(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

/// A glob has `*`, `?`, `[a-z]` and `{a,b}`.
std::string glob_as_regex(std::string_view glob) {
  std::string regex;
  int braces = 0;
  for (const char c : glob) {
    if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
    } else if (c == '{' || (c == '}' && braces > 0)) {
      braces += c == '{' ? 1 : -1;
      regex += c == '{' ? '(' : ')';
    } else if (c == ',' && braces > 0) {
      regex += '|';
    } else {
      if (std::string_view(R"(\^$+.()|})").contains(c)) regex += '\\';
      regex += c;
    }
  }
  return regex;
}

// Unlike std::regex, Boost's gives up on a pattern that would run for ever or fill the stack.
Result<void> keep_by_name(std::vector<Subnet>& subnets, std::string_view pattern) {
  if (pattern.empty()) return ok();
  const bool negated = take_prefix(pattern, '!');
  const bool is_regex = take_prefix(pattern, '~');
  try {
    const boost::regex regex(is_regex ? std::string(pattern) : glob_as_regex(pattern));
    std::erase_if(subnets, [&](const Subnet& subnet) {
      return boost::regex_match(subnet.name, regex) == negated;
    });
  } catch (const std::runtime_error& error) {
    return fail(Code::invalid_argument, "floating-subnet is no usable pattern: {}", error.what());
  }
  return ok();
}

void keep_by_tags(std::vector<Subnet>& subnets, std::string_view list) {
  if (list.empty()) return;
  const bool negated = take_prefix(list, '!');
  const bool needs_all = take_prefix(list, '&');
  const auto with_commas = text::replace_all(list, " ", ",");
  auto tags = text::split(with_commas, ',');
  std::erase(tags, "");
  std::erase_if(subnets, [&](const Subnet& subnet) {
    const auto is_borne = [&](std::string_view tag) { return has(subnet.tags, tag); };
    return negated ==
           (needs_all ? std::ranges::all_of(tags, is_borne) : std::ranges::any_of(tags, is_borne));
  });
}

}  // namespace

Result<std::vector<Subnet>> floating_subnets_among(std::vector<Subnet> subnets,
                                                   const Settings& settings) {
  const auto& id = settings.floating_subnet_id;
  std::erase_if(subnets, [&](const Subnet& subnet) {
    return subnet.is_v6() || (!id.empty() && subnet.id != id);
  });
  DAVIT_CHECK(keep_by_name(subnets, settings.floating_subnet));
  keep_by_tags(subnets, settings.floating_subnet_tags);
  return subnets;
}

}  // namespace davit::openstack::balancer
