#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include <davit/core/text.hpp>

namespace davit {

/// Text that must not reach a log, an error or an event. It prints as "[redacted]".
class Secret {
 public:
  static constexpr std::string_view placeholder = "[redacted]";

  Secret() = default;
  explicit Secret(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] const std::string& reveal() const { return text_; }
  [[nodiscard]] bool empty() const { return text_.empty(); }

  /// `text` without this secret, for a server's message that may echo it.
  [[nodiscard]] std::string redact(std::string_view text) const {
    return text::replace_all(text, text_, placeholder);
  }

  friend bool operator==(const Secret&, const Secret&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Secret& /*secret*/) {
    return out << placeholder;
  }

 private:
  std::string text_;
};

}  // namespace davit
