#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <davit/testing/fake_ec2.hpp>

// The wire format of the Query API.
namespace davit::testing::fake_ec2 {

/// Thrown to answer with status 400.
struct Refusal : std::runtime_error {
  Refusal(std::string aws_code, const std::string& message)
      : std::runtime_error(message), code(std::move(aws_code)) {}

  std::string code;
};

struct Filter {
  std::string name;
  /// With the wildcards "*" and "?".
  std::vector<std::string> patterns;

  [[nodiscard]] bool passes(std::string_view value) const;
};

class Parameters {
 public:
  explicit Parameters(std::string_view form);

  /// Empty if it is missing.
  [[nodiscard]] std::string get(const std::string& name) const;
  [[nodiscard]] std::string require(const std::string& name) const;
  /// The values of "<name>.1", "<name>.2" and so on.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  /// The prefixes "<name>.1.", "<name>.2." and so on that are in use.
  [[nodiscard]] std::vector<std::string> members(const std::string& name) const;
  [[nodiscard]] std::vector<Filter> filters() const;
  [[nodiscard]] Tags tags(const std::string& list) const;
  /// From the `TagSpecification` for that type.
  [[nodiscard]] Tags tags_for(std::string_view resource_type) const;

  friend bool operator==(const Parameters&, const Parameters&) = default;

 private:
  std::map<std::string, std::string> values_;
};

/// Nothing for empty text.
std::string element(std::string_view name, std::string_view text);
std::string tag_set(const Tags& tags);

}  // namespace davit::testing::fake_ec2
