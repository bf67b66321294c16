#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/result.hpp>

namespace pugi {
class xml_document;
struct xml_node_struct;
}  // namespace pugi

namespace davit::ec2::xml {

inline constexpr std::size_t max_bytes = std::size_t{32} << 20U;
/// A tag costs far more memory than its bytes.
inline constexpr std::size_t max_tags = 2'000'000;
inline constexpr int max_depth = 32;

/// A place in a `Document`, valid while that lives. It may be missing, so lookups chain.
class Element {
 public:
  Element() = default;
  explicit Element(pugi::xml_node_struct* node) : node_(node) {}

  Element operator[](const char* name) const;
  [[nodiscard]] bool exists() const { return node_ != nullptr; }
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string text() const;
  /// Its "item" or "member" children, which is how EC2 and ELB write a list.
  [[nodiscard]] std::vector<Element> items() const;

 private:
  pugi::xml_node_struct* node_ = nullptr;
};

class Document {
 public:
  /// Fails with `Code::bad_reply`, and quotes nothing from `text`.
  static Result<Document> parse(std::string_view text);

  [[nodiscard]] Element root() const;

 private:
  std::shared_ptr<pugi::xml_document> document_;
};

}  // namespace davit::ec2::xml
