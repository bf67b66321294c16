#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>

#include "flags.hpp"

namespace davit::command {

/// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// In columns. An empty cell shows as "-".
void print_table(std::ostream& out, const Table& table);

/// What `-o` chooses.
struct OutputFormat {
  std::string name = "table";

  void declare(const Flags& flags);
  /// `table` for people, or `value` as JSON or YAML.
  void print(std::ostream& out, const Table& table, const json::Value& value) const;
};

json::Object mark_to_json(const OwnerMark& mark);

/// With a space for each control character but `kept`, so that no name can drive the terminal.
std::string printable(std::string_view text, std::string_view kept = "");

}  // namespace davit::command
