#include <davit/cloud/instance_actions.hpp>
#include <davit/core/printable.hpp>
#include <davit/core/text.hpp>

#include "direct_calls.hpp"

namespace davit {
namespace {

/// Boot logs are full of such sequences as "ESC[0;32m", which would be noise once escaped.
std::string without_colours(std::string_view raw) {
  std::string plain;
  for (auto at = raw.find("\x1b["); at != std::string_view::npos; at = raw.find("\x1b[")) {
    plain += raw.substr(0, at);
    raw.remove_prefix(std::min(raw.find_first_not_of("0123456789;?=", at + 2), raw.size()));
    if (!raw.empty() && text::is_letter(raw.front())) raw.remove_prefix(1);
  }
  return plain.append(raw);
}

}  // namespace

Task<void> reboot_instance(Cloud cloud, InstanceIdentifier id, RebootKind kind) {
  DAVIT_CO_CHECK(co_await detail::require_same_scope(cloud.caller(), id));
  const auto asked =
      co_await cloud.caller()->call("reboot", CallKind::creating, &RebootControl::reboot, id, kind);
  co_return asked ? ok() : fail(asked.error().within(fmt::format("reboot instance '{}'", id.id)));
}

Task<std::string> read_console(Cloud cloud, InstanceIdentifier id) {
  DAVIT_CO_CHECK(co_await detail::require_same_scope(cloud.caller(), id));
  const auto raw = co_await cloud.caller()->call("console_output", CallKind::reading,
                                                 &ConsoleOutput::console_output, id);
  if (!raw) co_return fail(raw.error().within(fmt::format("read the console of '{}'", id.id)));
  co_return printable(text::replace_all(without_colours(*raw), "\r\n", "\n"), "\t\n");
}

}  // namespace davit
