#include <davit/core/text.hpp>

#include "output.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

Task<void> list_providers(Session& session, OutputFormat format) {
  Table table{{"NAME", "DESCRIPTION", "CAPABILITIES"}};
  json::Array values;
  for (const auto& entry : session.registry.entries()) {
    std::vector<std::string> capabilities;
    capabilities.reserve(entry.capabilities.size());
    for (const auto one : entry.capabilities) capabilities.emplace_back(to_string(one));
    table.push_back({entry.name, entry.description, text::join(capabilities, ",")});
    values.push_back(
        json::Object{{"name", entry.name},
                     {"capabilities", json::Array(capabilities.begin(), capabilities.end())},
                     {"description", entry.description}});
  }
  format.print(session.out, table, values);
  co_return ok();
}

}  // namespace

void declare_providers(const Flags& davit) {
  const auto format = std::make_shared<OutputFormat>();
  format->declare(
      davit.subcommand("providers", "List the providers and their capabilities",
                       [format](Session& session) { return list_providers(session, *format); }));
}

}  // namespace davit::command
