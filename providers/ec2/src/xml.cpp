#include "xml.hpp"

#include <algorithm>

#include <pugixml.hpp>

#include <davit/core/text.hpp>

namespace davit::ec2::xml {
namespace {

/// pugixml parses and walks without recursion, so depth can be judged afterwards.
struct ShapeCheck final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    if (node.type() == pugi::node_doctype) problem = "has a DOCTYPE";
    if (depth() >= max_depth) problem = fmt::format("nests deeper than {}", max_depth);
    return problem.empty();
  }

  std::string problem;
};

}  // namespace

Element Element::operator[](const char* name) const {
  return Element(pugi::xml_node(node_).child(name).internal_object());
}

std::string_view Element::name() const { return pugi::xml_node(node_).name(); }

std::string Element::text() const {
  std::string text;
  for (const auto& piece : pugi::xml_node(node_).children()) text += piece.value();
  return text::to_valid_utf8(text);
}

std::vector<Element> Element::items() const {
  std::vector<Element> items;
  for (const auto& item : pugi::xml_node(node_).children()) {
    const std::string_view name = item.name();
    if (name == "item" || name == "member") items.emplace_back(item.internal_object());
  }
  return items;
}

Result<Document> Document::parse(std::string_view text) {
  const auto makes_node = [](char one) { return one == '<' || one == '='; };
  if (text.size() > max_bytes ||
      std::cmp_greater(std::ranges::count_if(text, makes_node), max_tags)) {
    return fail(Code::bad_reply, "the reply has more than {} bytes, or {} tags and attributes",
                max_bytes, max_tags);
  }
  Document parsed;
  parsed.document_ = std::make_shared<pugi::xml_document>();
  const auto outcome = parsed.document_->load_buffer(text.data(), text.size(),
                                                     pugi::parse_default | pugi::parse_doctype);
  if (!outcome) {
    return fail(Code::bad_reply, "the reply is no XML: {} at byte {}", outcome.description(),
                outcome.offset);
  }
  ShapeCheck check;
  if (!parsed.document_->traverse(check)) {
    return fail(Code::bad_reply, "the reply {}", check.problem);
  }
  return parsed;
}

Element Document::root() const {
  return document_ ? Element(document_->document_element().internal_object()) : Element();
}

}  // namespace davit::ec2::xml
