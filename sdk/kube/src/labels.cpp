#include <algorithm>
#include <ostream>

#include <davit/core/text.hpp>
#include <davit/kube/labels.hpp>

namespace davit::kube {
namespace {

using text::is_alphanumeric;
using text::is_label_character;
using text::max_label_length;

constexpr std::size_t max_subdomain_length = 253;

bool is_dns_label(std::string_view text) {
  return !text.empty() && text.front() != '-' && text.back() != '-' &&
         std::ranges::all_of(text, text::is_dns_character);
}

/// Takes a selector apart from the left, skipping white space.
class SelectorScanner {
 public:
  explicit SelectorScanner(std::string_view text) : text_(text), rest_(text::trim(text)) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  bool take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    skip(symbol.size());
    return true;
  }

  Result<std::string> key() { return checked_word(is_valid_label_key, "a label key"); }

  /// The comparison after a key, if there is one.
  Result<std::vector<std::string>> comparison(bool& negated) {
    if (at_end() || rest_.starts_with(',')) return std::vector<std::string>();
    negated = take("!=");
    if (negated || take("==") || take("=")) {
      DAVIT_TRY(auto only, value());
      return std::vector{std::move(only)};
    }
    const auto word = next_word();
    if (word != "in" && word != "notin") return expected("'=', '!=', '<', '>', 'in' or 'notin'");
    negated = word == "notin";
    skip(word.size());
    return value_set();
  }

  Result<std::int64_t> bound() {
    const auto found = next_word();
    const auto number = text::parse_number<std::int64_t>(found);
    if (!number || !is_valid_label_value(found)) return expected("a whole number without a sign");
    skip(found.size());
    return *number;
  }

  [[nodiscard]] std::unexpected<Error> expected(std::string_view what) const {
    return fail(Code::invalid_argument, "label selector '{}': expected {} at {}", text_, what,
                at_end() ? "the end" : fmt::format("'{}'", rest_));
  }

 private:
  Result<std::string> value() { return checked_word(is_valid_label_value, "a label value"); }

  Result<std::string> checked_word(bool (*is_valid)(std::string_view), std::string_view what) {
    const auto found = next_word();
    if (!is_valid(found)) return expected(what);
    skip(found.size());
    return std::string(found);
  }

  Result<std::vector<std::string>> value_set() {
    if (!take("(")) return expected("'('");
    std::vector<std::string> values;
    do {
      DAVIT_TRY(auto next, value());
      values.push_back(std::move(next));
    } while (take(","));
    if (!take(")")) return expected("',' or ')'");
    return values;
  }

  [[nodiscard]] std::string_view next_word() const {
    return rest_.substr(0, rest_.find_first_of(" \t\r\n!=,()<>"));
  }

  void skip(std::size_t count) { rest_ = text::trim(rest_.substr(count)); }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

bool is_valid_object_name(std::string_view name) {
  return !name.empty() && name.size() <= max_subdomain_length &&
         std::ranges::all_of(text::split(name, '.'), is_dns_label);
}

bool is_valid_label_key(std::string_view key) {
  if (const auto slash = key.find('/'); slash != std::string_view::npos) {
    if (!is_valid_object_name(key.substr(0, slash))) return false;
    key.remove_prefix(slash + 1);
  }
  return !key.empty() && is_valid_label_value(key);
}

bool is_valid_label_value(std::string_view value) { return text::is_label_value(value); }

std::string to_label_value(std::string_view text) {
  std::string value;
  bool replacing = false;
  for (const char c : text) {
    if (value.size() == max_label_length) break;
    if (value.empty() && !is_alphanumeric(c)) continue;
    const bool was_replacing = std::exchange(replacing, !is_label_character(c));
    if (!replacing) {
      value += c;
    } else if (!was_replacing) {
      value += '-';
    }
  }
  while (!value.empty() && !is_alphanumeric(value.back())) value.pop_back();
  return value;
}

Result<LabelSelector> LabelSelector::parse(std::string_view text) {
  LabelSelector selector;
  SelectorScanner scanner(text);
  if (scanner.at_end()) return selector;
  do {
    Requirement requirement;
    requirement.negated = scanner.take("!");
    DAVIT_TRY(requirement.key, scanner.key());
    if (requirement.negated) {
      // "!key" takes no comparison.
    } else if (scanner.take(">")) {
      DAVIT_TRY(requirement.above, scanner.bound());
    } else if (scanner.take("<")) {
      DAVIT_TRY(requirement.below, scanner.bound());
    } else {
      DAVIT_TRY(requirement.values, scanner.comparison(requirement.negated));
    }
    selector.requirements_.push_back(std::move(requirement));
  } while (scanner.take(","));
  if (!scanner.at_end()) return scanner.expected("','");
  return selector;
}

std::ostream& operator<<(std::ostream& out, const LabelSelector& selector) {
  std::string_view separator;
  for (const auto& [key, values, negated, above, below] : selector.requirements_) {
    out << std::exchange(separator, ",");
    if (above) {
      out << key << '>' << *above;
    } else if (below) {
      out << key << '<' << *below;
    } else if (values.empty()) {
      out << (negated ? "!" : "") << key;
    } else {
      out << key << (negated ? " notin (" : " in (") << text::join(values, ",") << ')';
    }
  }
  return out;
}

bool LabelSelector::Requirement::is_met_by(const StringMap& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return negated;
  if (above || below) {
    const auto number = text::parse_number<std::int64_t>(label->second);
    return number && (!above || *number > *above) && (!below || *number < *below);
  }
  return (values.empty() || std::ranges::find(values, label->second) != values.end()) != negated;
}

bool LabelSelector::matches(const StringMap& labels) const {
  return std::ranges::all_of(requirements_, [&](const auto& one) { return one.is_met_by(labels); });
}

}  // namespace davit::kube
