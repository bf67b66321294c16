#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/object.hpp>

namespace davit::kube {

/// A DNS subdomain in lower case, which most kinds require of a name.
bool is_valid_object_name(std::string_view name);
bool is_valid_label_key(std::string_view key);
bool is_valid_label_value(std::string_view value);

/// `text` with each run of characters that a label cannot hold replaced by "-", cut to 63 bytes,
/// and with "-", "_" and "." trimmed from its ends. It may come out empty.
std::string to_label_value(std::string_view text);

/// kubectl's `-l` syntax: "a=b,c!=d,e in (f,g),h notin (i),j,!k". An empty one matches all.
class LabelSelector {
 public:
  static Result<LabelSelector> parse(std::string_view text);

  [[nodiscard]] bool matches(const StringMap& labels) const;

  friend std::ostream& operator<<(std::ostream& out, const LabelSelector& selector);

 private:
  struct Requirement {
    std::string key;
    /// Empty to ask only whether the key exists.
    std::vector<std::string> values;
    bool negated = false;
  };

  std::vector<Requirement> requirements_;
};

}  // namespace davit::kube
