#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "contender.hpp"

namespace davit::bench {

struct TablePlan {
  /// Of `row_names`.
  std::vector<std::string> rows;
  /// Davit, and then the peer if there is one.
  std::vector<Contender> contenders;
  std::size_t rounds = 0;
  /// Zero to try several.
  std::size_t floor_concurrency = 0;
};

std::vector<std::string> row_names();

/// Measures each row, and prints it beside its target as Markdown.
void print_table(const TablePlan& plan);

}  // namespace davit::bench
