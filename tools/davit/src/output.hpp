#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/core/printable.hpp>

#include "flags.hpp"

namespace davit::command {

/// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// In columns. An empty cell shows as "-", and a long one is cut.
void print_table(std::ostream& out, const Table& table);

/// What `-o` chooses.
struct OutputFormat {
  std::string name = "table";

  void declare(const Flags& flags);
  /// `table` for people, or `value` as JSON or YAML.
  void print(std::ostream& out, const Table& table, const json::Value& value) const;
};

json::Object mark_to_json(const OwnerMark& mark);

}  // namespace davit::command
