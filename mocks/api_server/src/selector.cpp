#include "selector.hpp"

#include <algorithm>

namespace davit::testing::api {
namespace {

/// Up to the first comma that no backslash escapes.
std::string_view first_term(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != ',') end += text[end] == '\\' ? 2 : 1;
  return text.substr(0, end);
}

std::optional<std::string> unescape(std::string_view text) {
  constexpr std::string_view special = "\\,=";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (special.contains(text[at]) &&
        (text[at] != '\\' || ++at == text.size() || !special.contains(text[at]))) {
      return std::nullopt;
    }
    plain += text[at];
  }
  return plain;
}

std::string_view field_of(const Stored& object, std::string_view field) {
  if (field == "metadata.name") return object.key.name;
  if (field == "metadata.namespace") return object.key.ns;
  return kube::value_of(object.fields, field);
}

}  // namespace

std::vector<std::string_view> selectable_fields(const kube::Resource& resource) {
  if (resource == pods) return {"spec.nodeName", "status.phase"};
  if (resource == secrets) return {"type"};
  if (resource == events) {
    return {"involvedObject.name",
            "involvedObject.namespace",
            "involvedObject.kind",
            "involvedObject.uid",
            "reason",
            "type"};
  }
  return {};
}

Outcome<Selector> Selector::parse(const kube::Resource& resource, const std::string& ns,
                                  const http::Url& url) {
  Selector selector;
  auto labels = kube::LabelSelector::parse(url.parameter("labelSelector"));
  if (!labels) return refuse(400, labels.error().message);
  selector.labels_ = *std::move(labels);

  if (!ns.empty()) selector.terms_.push_back({.field = "metadata.namespace", .value = ns});
  const auto fields = url.parameter("fieldSelector");
  for (std::string_view rest = fields; !rest.empty();) {
    const auto term = first_term(rest);
    if (!term.empty()) DAVIT_CHECK(selector.add_term(resource, term));
    rest.remove_prefix(std::min(term.size() + 1, rest.size()));
  }
  return selector;
}

Outcome<void> Selector::add_term(const kube::Resource& resource, std::string_view term) {
  const auto equals = term.find('=');
  if (equals == std::string_view::npos) {
    return refuse(400, fmt::format("field selector '{}' compares nothing", term));
  }
  auto field = term.substr(0, equals);
  auto escaped = term.substr(equals + 1);
  const bool negated = field.ends_with('!');
  if (negated) field.remove_suffix(1);
  if (!negated && escaped.starts_with('=')) escaped.remove_prefix(1);

  if (field != "metadata.name" && field != "metadata.namespace" &&
      std::ranges::count(selectable_fields(resource), field) == 0) {
    return refuse(400, fmt::format("field label not supported: {}", field));
  }
  auto value = unescape(escaped);
  if (!value) return refuse(400, fmt::format("field selector '{}' is wrongly escaped", term));
  terms_.push_back({.field = std::string(field), .value = *std::move(value), .negated = negated});
  return {};
}

bool Selector::matches(const Stored& object) const {
  return labels_.matches(object.labels) && std::ranges::all_of(terms_, [&](const FieldTerm& term) {
           return (field_of(object, term.field) == term.value) != term.negated;
         });
}

}  // namespace davit::testing::api
