#include "output.hpp"

#include <algorithm>

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/null.h>

#include <davit/core/detail/json.hpp>
#include <davit/core/text.hpp>

namespace davit::command {
namespace {

void emit_yaml(YAML::Emitter& out, const json::Value& value) {
  if (const auto* object = value.if_object()) {
    if (object->empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& member : *object) {
      const std::string key(member.key());
      out << YAML::Key;
      if (printable(key) != key) out << YAML::DoubleQuoted;
      out << text::to_valid_utf8(key) << YAML::Value;
      emit_yaml(out, member.value());
    }
    out << YAML::EndMap;
  } else if (const auto* array = value.if_array()) {
    if (array->empty()) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const auto& item : *array) emit_yaml(out, item);
    out << YAML::EndSeq;
  } else if (const auto* text = value.if_string()) {
    // Always quoted, so that a name such as "no" or "1e3" stays text.
    out << YAML::DoubleQuoted << text::to_valid_utf8(*text);
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << json::write(value);
  }
}

}  // namespace

json::Object mark_to_json(const OwnerMark& mark) {
  return {{"cluster", mark.cluster}, {"owner", mark.owner}};
}

void print_table(std::ostream& out, const Table& table) {
  constexpr std::size_t gap = 3;
  // The last column pads no other row, and often holds a message.
  constexpr std::size_t longest_padded_cell = 128;
  constexpr std::size_t longest_last_cell = 2048;
  auto cells = table;
  std::vector<std::size_t> widths;
  for (auto& row : cells) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      const bool is_last = column + 1 == row.size();
      auto& cell = row[column];
      cell = text::abbreviate(printable(cell.empty() ? "-" : cell),
                              is_last ? longest_last_cell : longest_padded_cell);
      if (!is_last) widths[column] = std::max(widths[column], text::characters_in(cell));
    }
  }
  for (const auto& row : cells) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      out << row[column];
      if (column + 1 == row.size()) break;
      out << std::string(widths[column] - text::characters_in(row[column]) + gap, ' ');
    }
    out << '\n';
  }
}

void OutputFormat::declare(const Flags& flags) {
  flags.choice("-o,--output", {"table", "json", "yaml"}, name, "How to print the result");
}

void OutputFormat::print(std::ostream& out, const Table& table, const json::Value& value) const {
  if (name == "json") {
    out << printable(text::trim(davit::detail::write_indented(value)), "\n") << '\n';
  } else if (name == "yaml") {
    YAML::Emitter emitter;
    emit_yaml(emitter, value);
    out << printable(emitter.c_str(), "\n") << '\n';
  } else {
    print_table(out, table);
  }
}

}  // namespace davit::command
