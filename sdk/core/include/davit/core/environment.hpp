#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace davit {

/// Environment variables as a value, so that tests need not change the process's own.
struct Environment {
  std::map<std::string, std::string, std::less<>> variables;

  static Environment of_process();

  /// Empty if the variable is not set.
  [[nodiscard]] std::string get(std::string_view name) const;
};

}  // namespace davit
