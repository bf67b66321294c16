#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/object.hpp>

namespace davit::kube {

/// A DNS subdomain in lower case, which most kinds require of a name.
bool is_valid_object_name(std::string_view name);
/// A name of 1 to 63 bytes, after an optional DNS subdomain and "/".
bool is_valid_label_key(std::string_view key);
/// Empty, or up to 63 letters, digits, "-", "_" and ".", with a letter or a digit at each end.
bool is_valid_label_value(std::string_view value);

/// `text` with each run of characters that a label cannot hold replaced by "-", cut to 63 bytes,
/// and with "-", "_" and "." trimmed from its ends. It may come out empty.
std::string to_label_value(std::string_view text);

/// kubectl's `-l` syntax: "a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1,m<9". An empty one matches all.
class LabelSelector {
 public:
  /// An error says what was expected, and where.
  static Result<LabelSelector> parse(std::string_view text);

  [[nodiscard]] bool matches(const StringMap& labels) const;

  friend std::ostream& operator<<(std::ostream& out, const LabelSelector& selector);

 private:
  struct Requirement {
    std::string key;
    /// Empty to ask only whether the key exists.
    std::vector<std::string> values;
    bool negated = false;
    /// If set, the label must be a whole number that is strictly above or below it.
    std::optional<std::int64_t> above;
    std::optional<std::int64_t> below;

    [[nodiscard]] bool is_met_by(const StringMap& labels) const;
  };

  std::vector<Requirement> requirements_;
};

}  // namespace davit::kube
