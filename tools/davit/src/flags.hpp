#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "session.hpp"

namespace CLI {
class App;
}

namespace davit::command {

/// One command's flags, spelled as Go programs read them. Each stores into its target, which must
/// outlive the parse, and whose present value is the default. `names` is such as "-o,--output".
class Flags {
 public:
  using Setter = std::function<Result<void>(const std::string& value)>;

  /// The top command.
  Flags(const std::string& program, const std::string& description);

  /// With no action, it only groups further subcommands.
  [[nodiscard]] Flags subcommand(const std::string& name, const std::string& description,
                                 Action action = nullptr) const;
  /// The same command, with a heading in its help for the flags that are declared through it.
  [[nodiscard]] Flags under(std::string heading) const;

  /// `set` is called for each occurrence. Its error says what was expected.
  void custom(const std::string& names, const std::string& value_name, const std::string& help,
              const std::string& default_text, Setter set) const;
  void text(const std::string& names, const std::string& value_name, std::string& target,
            const std::string& help) const;
  /// May be repeated.
  void texts(const std::string& names, const std::string& value_name,
             std::vector<std::string>& target, const std::string& help) const;
  /// Items with commas between, which add up if the flag is repeated. `add` is called for each.
  void list(const std::string& names, const std::string& value_name, const std::string& help,
            Setter add) const;
  /// A `list` of items out of `choices`.
  void choices(const std::string& names, const std::vector<std::string>& choices,
               std::vector<std::string>& target, const std::string& help) const;
  void choice(const std::string& names, const std::vector<std::string>& choices,
              std::string& target, const std::string& help) const;
  /// `--name`, which gives "true", or `--name=value`.
  void optional_value(const std::string& names, const std::string& help, Setter set) const;
  /// `--name` or `--name=false`.
  void boolean(const std::string& names, bool& target, const std::string& help) const;
  void duration(const std::string& names, Duration& target, const std::string& help,
                Duration least = Duration(1)) const;
  void count(const std::string& names, std::size_t& target, const std::string& help,
             std::size_t least = 1, std::size_t most = 1'000'000) const;
  /// Zero or more.
  void rate(const std::string& names, double& target, const std::string& help) const;
  /// A word that must be given.
  void argument(const std::string& name, std::string& target, const std::string& help) const;
  /// Any number of words out of `choices`.
  void arguments(const std::string& name, const std::vector<std::string>& choices,
                 std::vector<std::string>& target, const std::string& help) const;
  /// Accepts a flag that has no meaning here, and warns of it with its `consequence`, if any.
  void ignored(const std::string& name, bool is_boolean, std::string_view consequence) const;

  struct Parsed {
    /// Empty if help was asked for and has been printed.
    Action action;
    std::vector<std::string> warnings;
  };

  /// Of the top command. The words leave out the program's name.
  Result<Parsed> parse(const std::vector<std::string>& words, std::ostream& out) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  CLI::App* app_;
  std::string heading_ = "Flags";
};

/// Digits only.
std::optional<std::size_t> parse_count(std::string_view text);

}  // namespace davit::command
