#include "open_api.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>

namespace davit::testing {
namespace {

bool fits_template(std::string_view path, const std::vector<std::string>& segments) {
  return std::ranges::equal(text::split(path.substr(1), '/'), segments,
                            [](std::string_view pattern, const std::string& segment) {
                              return pattern.starts_with('{') ? !segment.empty()
                                                              : pattern == segment;
                            });
}

bool has_type(json::View value, std::string_view type) {
  return (type == "object" && value.is_object()) || (type == "string" && value.as_string()) ||
         (type == "boolean" && value.as_bool());
}

}  // namespace

OpenApi::OpenApi(const std::filesystem::path& file) : root_(kit::yaml::read(file).value()) {}

OpenApi::Verdict OpenApi::check(const http::Request& request) const {
  const auto url = http::Url::parse(request.url).value();
  const auto& paths = root_["paths"].children;
  const auto path = std::ranges::find_if(
      paths, [&](const Node& node) { return fits_template(node.key, url.segments); });
  if (path == paths.end()) return {.faults = {"no such path"}};
  const auto method = text::to_lower(request.method);
  const auto& operation = (*path)[method];
  if (operation.is_null()) return {.faults = {"no such method"}};

  Verdict verdict{.operation = operation["operationId"].text};
  check_parameters(operation, request, url, verdict);
  if (!request.headers.get("Authorization").value_or("").starts_with("Basic ")) {
    verdict.faults.emplace_back("no basic authentication");
  }
  const auto& content = operation["requestBody"]["content"];
  const auto& schema = content[request.headers.get("Content-Type").value_or("")]["schema"];
  if (!schema.is_null()) {
    const auto body = json::Document::parse(request.body).value_or(json::Document());
    check_value(schema, body.root(), "body", verdict);
  } else if (!content.is_null() || !request.body.empty()) {
    verdict.faults.emplace_back("the body or its type is wrong");
  }
  return verdict;
}

const OpenApi::Node& OpenApi::resolve(const Node& node) const {
  const std::string_view reference = node["$ref"].text;
  const auto* target = &node;
  if (!reference.empty()) {
    target = &root_;
    for (const auto key : text::split(reference.substr(2), '/')) target = &(*target)[key];
  }
  return *target;
}

void OpenApi::check_parameters(const Node& operation, const http::Request& request,
                               const http::Url& url, Verdict& verdict) const {
  auto undeclared = url.query;
  for (const auto& item : operation["parameters"].children) {
    const auto& parameter = resolve(item);
    const auto& name = parameter["name"].text;
    if (parameter["in"].text == "path") continue;
    const auto value = parameter["in"].text == "query"
                           ? url.parameter(name)
                           : std::string(request.headers.get(name).value_or(""));
    std::erase_if(undeclared, [&](const auto& pair) { return pair.first == name; });
    if (value.empty()) {
      if (parameter["required"].text == "true") verdict.faults.push_back(name + " is missing");
    } else if (parameter["schema"]["type"].text == "boolean" && value != "true" &&
               value != "false") {
      verdict.faults.push_back(name + " is no boolean");
    }
  }
  for (const auto& pair : undeclared) verdict.faults.push_back(pair.first + " is not declared");
}

void OpenApi::check_value(const Node& schema, json::View value, const std::string& place,
                          Verdict& verdict) const {
  constexpr auto understood = std::to_array<std::string_view>(
      {"type", "required", "properties", "description", "deprecated"});
  const auto& rules = resolve(schema);
  for (const auto& rule : rules.children) {
    if (std::ranges::count(understood, rule.key) > 0) continue;
    verdict.faults.push_back(fmt::format("{}: cannot check '{}'", place, rule.key));
  }
  if (!has_type(value, rules["type"].text)) {
    verdict.faults.push_back(fmt::format("{} is no {}", place, rules["type"].text));
  }
  for (const auto& name : rules["required"].children) {
    if (value[name.text].exists()) continue;
    verdict.faults.push_back(fmt::format("{}.{} is missing", place, name.text));
  }
  const auto& properties = rules["properties"].children;
  if (properties.empty()) return;
  for (const auto& [name, member] : value.members()) {
    const auto inner = fmt::format("{}.{}", place, name);
    const auto declared = std::ranges::find(properties, name, &Node::key);
    if (declared == properties.end()) {
      verdict.faults.push_back(inner + " is not declared");
    } else {
      check_value(*declared, member, inner, verdict);
    }
  }
}

}  // namespace davit::testing
