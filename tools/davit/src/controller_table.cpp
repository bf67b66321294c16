#include "controller_table.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <davit/core/text.hpp>

namespace davit::command {
namespace {

/// Only AWS's manager has these.
constexpr std::array<std::string_view, 2> aws_controllers{"tagging", "node-ipam"};

/// Upstream has a long name for each controller too.
std::string_view short_name(std::string_view name) {
  if (name == "node-route-controller") return "route";
  if (name == "service-lb-controller") return "service";
  constexpr std::string_view ending = "-controller";
  if (name.ends_with(ending)) name.remove_suffix(ending.size());
  return name;
}

Result<void> check_name(const std::vector<ControllerEntry>& table, std::string_view name,
                        bool wanted) {
  if (std::ranges::count(table, name, &ControllerEntry::name) > 0) return ok();
  if (std::ranges::count(aws_controllers, name) > 0) {
    if (!wanted) return ok();
    return fail(
        Code::unsupported,
        "--controllers: davit has no '{}' controller; run the cloud's own manager beside it "
        "for that, as docs/switching.md shows",
        name);
  }
  std::vector<std::string> known;
  known.reserve(table.size());
  for (const auto& entry : table) known.push_back(entry.name);
  return fail(Code::invalid_argument, "--controllers: unknown controller '{}'; known ones: {}",
              name, text::join(known, ", "));
}

}  // namespace

Result<std::vector<ControllerEntry>> choose_controllers(const std::vector<ControllerEntry>& table,
                                                        const std::vector<std::string>& lists,
                                                        Logger& log) {
  std::set<std::string_view> on;
  std::set<std::string_view> off;
  bool all = lists.empty();
  for (const auto& list : lists) {
    for (const auto piece : text::split(list, ',')) {
      const auto word = text::trim(piece);
      all = all || word == "*";
      if (word == "*" || word.empty()) continue;
      const bool wanted = !word.starts_with('-');
      const auto name = short_name(word.substr(wanted ? 0 : 1));
      DAVIT_CHECK(check_name(table, name, wanted));
      (wanted ? on : off).insert(name);
    }
  }
  auto chosen = table;
  std::erase_if(chosen, [&](const ControllerEntry& entry) {
    return off.contains(entry.name) || !(all || on.contains(entry.name));
  });
  if (chosen.empty()) {
    return fail(Code::invalid_argument,
                "--controllers leaves none to run; to turn one off, write '*,-name'");
  }
  for (auto& entry : chosen) {
    entry.named = on.contains(entry.name);
    if (entry.check_flags) DAVIT_CHECK(entry.check_flags(entry.named));
  }
  const auto runs = [&](std::string_view name) {
    return std::ranges::count(chosen, name, &ControllerEntry::name) > 0;
  };
  if (runs("cloud-node-lifecycle") && !runs("cloud-node")) {
    log.warning("only cloud-node records a Node's scope, and a Node without one is never deleted");
  }
  return chosen;
}

}  // namespace davit::command
