#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include <davit/http/message.hpp>
#include <davit/http/url.hpp>

#include "xml.hpp"

namespace davit::ec2 {

using Tags = std::map<std::string, std::string>;

/// An action and its parameters, in the Query protocol.
class Call {
 public:
  explicit Call(std::string action) : action_(std::move(action)) {}
  /// One that `Client` sends to Elastic Load Balancing.
  static Call elb(std::string action);

  /// Leaves an empty value out.
  Call& set(std::string name, std::string value);
  Call& set_even_if_empty(std::string name, std::string value);
  /// "name.1", "name.2" and so on.
  Call& set_list(std::string_view name, std::span<const std::string> values);
  /// EC2 reads "*", "?" and "\" in these values as a pattern.
  Call& filter(std::string name, std::span<const std::string> values);
  Call& filter(std::string name, const std::string& value);
  /// Tags what the action creates, of that resource type.
  Call& tag(std::string resource_type, const Tags& tags);
  /// Leaves an empty value out.
  Call& header(std::string name, std::string value);

  [[nodiscard]] bool changes_something() const {
    return !action_.starts_with("Describe") && !action_.starts_with("Get");
  }
  [[nodiscard]] bool is_for_elb() const { return for_elb_; }
  /// The element of a reply that holds its members.
  [[nodiscard]] xml::Element result_in(const xml::Document& reply) const;
  [[nodiscard]] const http::Headers& headers() const { return headers_; }
  [[nodiscard]] const std::string& action() const { return action_; }
  [[nodiscard]] const http::Query& parameters() const { return parameters_; }

 private:
  std::string action_;
  http::Query parameters_;
  http::Headers headers_;
  bool for_elb_ = false;
  int filters_ = 0;
  int tag_specifications_ = 0;
};

enum class LetterCase { exact, any };

/// A filter value that selects `text` and little else. Nothing in `text` acts as a pattern, but
/// the caller must still compare what comes back.
std::string pattern_for(std::string_view text, LetterCase letters = LetterCase::exact);

/// Whether `text` is `prefix`, "-" and 8 or 17 hex digits.
bool is_id(std::string_view text, std::string_view prefix);

Tags tags_of(xml::Element resource);
/// Empty if there is no such tag.
std::string tag_value(const Tags& tags, const std::string& key);

}  // namespace davit::ec2
