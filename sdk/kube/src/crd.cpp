#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include <davit/core/detail/json.hpp>
#include <davit/kube/crd.hpp>
#include <davit/kube/resources.hpp>

namespace davit::kube {
namespace {

using davit::detail::put;
using json::Options;
using json::detail::Field;
using json::detail::Type;

constexpr std::string_view validations = "x-kubernetes-validations";
constexpr std::string_view preserve_unknown = "x-kubernetes-preserve-unknown-fields";

void append(json::Object& object, std::string_view key, json::Value item) {
  auto& list = object[key];
  (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(item));
}

void append_all(json::Object& object, std::string_view key,
                const std::vector<std::string_view>& words) {
  for (const auto word : words) {
    if (!word.empty()) append(object, key, json::Value(word));
  }
}

void add_rule(json::Object& schema, std::string_view rule, std::string_view message) {
  json::Object one{{"rule", rule}};
  put(one, "message", message);
  append(schema, validations, std::move(one));
}

/// A field's name as Kubernetes escapes it for CEL.
std::string cel_name(std::string name) {
  static const std::set<std::string_view> reserved{
      "as",       "break",   "const",  "continue", "else", "false", "for",
      "function", "if",      "import", "in",       "let",  "loop",  "namespace",
      "null",     "package", "return", "true",     "var",  "void",  "while"};
  if (reserved.contains(name)) return "__" + name + "__";
  for (const auto& [from, to] : {std::pair("__", "__underscores__"), std::pair(".", "__dot__"),
                                 std::pair("-", "__dash__"), std::pair("/", "__slash__")}) {
    name = text::replace_all(name, from, to);
  }
  return name;
}

void add_bounds(json::Object& schema, const Type& type, const Options& options) {
  const auto add_number = [&](std::string_view key, std::optional<double> bound) {
    constexpr double exact = 0x1p53;
    if (!bound) return;
    schema[key] = *bound;
    if (std::trunc(*bound) == *bound && std::abs(*bound) <= exact)
      schema[key] = std::llround(*bound);
  };
  add_number("minimum", options.range.min);
  add_number("maximum", options.range.max);

  const std::string counted = type.kind == Type::Kind::list  ? "Items"
                              : type.kind == Type::Kind::map ? "Properties"
                                                             : "Length";
  if (options.size.min) schema["min" + counted] = *options.size.min;
  if (options.size.max) schema["max" + counted] = *options.size.max;

  std::vector<std::string> limits;
  const auto& [shortest, longest] = options.duration;
  for (const auto& [sign, bound] : {std::pair(">=", shortest), std::pair("<=", longest)}) {
    if (!bound) continue;
    limits.push_back(
        fmt::format("duration(self) {} duration('{}')", sign, json::detail::brief(*bound)));
  }
  if (limits.empty()) return;
  schema.erase("pattern");  // The rule refuses what is no duration, in better words.
  add_rule(schema, text::join(limits, " && "), json::detail::expectation(options.duration));
}

void add_options(json::Object& schema, const Type& type, const Options& options) {
  if (type.kind == Type::Kind::optional) return add_options(schema, type.element(), options);
  if (options.like != nullptr) add_options(schema, type, *options.like);
  put(schema, "description", options.description);
  put(schema, "format", options.format);
  put(schema, "pattern", options.pattern);
  add_bounds(schema, type, options);
  if (options.values.size() > 0) schema.erase("enum");
  append_all(schema, "enum", options.values);
  put(schema, "x-kubernetes-list-type", options.list_keys.size() > 0 ? "map" : options.list_type);
  append_all(schema, "x-kubernetes-list-map-keys", options.list_keys);
  for (const auto& [rule, message] : options.rules) add_rule(schema, rule, message);
  if (options.items != nullptr && type.element != nullptr) {
    auto& items = schema.at(type.kind == Type::Kind::list ? "items" : "additionalProperties");
    add_options(items.as_object(), type.element(), *options.items);
  }
  if (options.schema.empty()) return;
  const auto patch = json::Document::parse(options.schema);
  if (!patch || !patch->root().is_object()) {
    throw std::logic_error(fmt::format("the option schema is no JSON object: {}", options.schema));
  }
  json::Value patched = std::move(schema);
  davit::detail::apply_merge_patch(patched, patch->root().to_value());
  schema = std::move(patched.as_object());
}

/// Lets in whatever is of the same JSON type as `sample`.
json::Object free_form(const json::Value& sample) {
  if (sample.is_string()) return {{"type", "string"}};
  if (sample.is_array()) return {{"type", "array"}, {"items", free_form(nullptr)}};
  json::Object schema{{preserve_unknown, true}};
  if (sample.is_object()) schema["type"] = "object";
  return schema;
}

class SchemaBuilder {
 public:
  /// `kind` is for messages.
  explicit SchemaBuilder(std::string_view kind) : kind_(kind) {}

  json::Object build(const Type& type) {
    using enum Type::Kind;
    json::Object schema{{"type", "string"}};
    switch (type.kind) {
      case boolean:
        return {{"type", "boolean"}};
      case integer:
        schema = {{"type", "integer"}, {"format", type.fits_int32 ? "int32" : "int64"}};
        if (type.is_unsigned) schema["minimum"] = 0;
        return schema;
      case number:
        return {{"type", "number"}};
      case string:
      case secret:
      case enumeration:
        append_all(schema, "enum", json::detail::allowed_values(type, {}));
        return schema;
      case time:
        return {{"type", "string"}, {"format", "date-time"}};
      case duration:
        // A rule would cost too much in a list of no stated size. Too many digits would overflow.
        schema["pattern"] =
            "^-?(0|([0-9]{1,6}([.][0-9]+)?(h|m)|[0-9]{1,9}([.][0-9]+)?(s|ms|us|µs|ns)){1,6})$";
        return schema;
      case optional:
        return build(type.element());
      case list:
        return {{"type", "array"}, {"items", build(type.element())}};
      case map:
        return {{"type", "object"}, {"additionalProperties", build(type.element())}};
      case structure:
        // A CRD's schema cannot refer to itself.
        if (!open_.insert(&type).second) return free_form(json::Object());
        schema["type"] = "object";
        add_fields(schema, type, {});
        open_.erase(&type);
        return schema;
      case custom:
        return type.schema != nullptr ? type.schema() : free_form(type.write(type.fresh));
    }
    std::unreachable();
  }

 private:
  /// What an inlined field passes on to its own.
  struct Inherited {
    bool immutable = false;
    bool optional = false;
  };

  void add_fields(json::Object& schema, const Type& type, Inherited from) {
    if (type.kind == Type::Kind::optional) {
      return add_fields(schema, type.element(), {from.immutable, true});
    }
    for (const auto& field : type.fields) {
      const bool immutable = from.immutable || field.options.immutable;
      if (field.options.inlined) {
        add_fields(schema, field.type, {immutable, from.optional});
        continue;
      }
      auto& properties = schema["properties"];
      if (properties.is_null()) properties.emplace_object();
      auto& own = properties.get_object()[field.name] = build_field(field);
      if (from.optional) own.get_object().erase("default");
      const bool required = field.required && !from.optional;
      if (required) append(schema, "required", json::Value(field.name));
      if (!immutable) continue;
      const auto name = cel_name(field.name);
      const auto same = fmt::format("self.{0} == oldSelf.{0}", name);
      add_rule(schema,
               required
                   ? same
                   : fmt::format("has(self.{0}) == has(oldSelf.{0}) && (!has(self.{0}) || {1})",
                                 name, same),
               fmt::format("{} cannot change; make a new {}", field.name, kind_));
    }
    if (type.options != nullptr) add_options(schema, type, *type.options);
  }

  json::Object build_field(const Field& field) {
    auto schema = build(field.type);
    add_options(schema, field.type, field.options);
    if (field.has_default) {
      schema["default"] = field.initial;
    } else if (needs_empty_default(field)) {
      schema["default"] = json::Object();
    }
    return schema;
  }

  /// The server applies no default and no rule within an object that is missing.
  static bool needs_empty_default(const Field& field) {
    return !field.required && field.options.schema_default.value_or(true) &&
           std::ranges::none_of(field.type.fields, &Field::required) &&
           std::ranges::any_of(field.type.fields, [](const Field& inner) {
             return inner.has_default || inner.options.immutable || needs_empty_default(inner);
           });
  }

  std::string_view kind_;
  std::set<const Type*> open_;
};

/// Quoted, unless it is one word that YAML cannot take for anything but text.
std::string yaml_scalar(const json::Value& value) {
  static const std::set<std::string> special{"y",   "n",    "yes",   "no",  "on",
                                             "off", "true", "false", "null"};
  const std::string_view word = value.is_string() ? std::string_view(value.get_string()) : "";
  const auto is_plain = [](char c) { return text::is_label_character(c) || c == '/'; };
  const bool plain = !word.empty() && text::is_letter(word.front()) &&
                     std::ranges::all_of(word, is_plain) && !special.contains(text::to_lower(word));
  return plain ? std::string(word) : json::write(value);
}

/// The first line goes on from what `out` ends in, and the others start with `indent`.
void append_yaml(std::string& out, const json::Value& value, const std::string& indent) {
  const auto is_block = [](const json::Value& one) {
    return (one.is_object() && !one.get_object().empty()) ||
           (one.is_array() && !one.get_array().empty());
  };
  const auto start_line = [&] { out += out.ends_with('\n') ? indent : ""; };
  if (!is_block(value)) {
    out += yaml_scalar(value) + '\n';
  } else if (value.is_array()) {
    for (const auto& item : value.get_array()) {
      start_line();
      append_yaml(out += "- ", item, indent + "  ");
    }
  } else {
    for (const auto& [key, member] : value.get_object()) {
      start_line();
      out += yaml_scalar(key) + (is_block(member) ? ":\n" : ": ");
      append_yaml(out, member, indent + "  ");
    }
  }
}

}  // namespace

json::Object detail::schema_of(const Type& type) { return SchemaBuilder("object").build(type); }

json::Object detail::crd_of(const Resource& resource, const Type& type, const CrdOptions& options) {
  auto schema = SchemaBuilder(resource.kind).build(type);
  add_options(schema, type, {.description = options.description, .rules = options.rules});
  schema.at("properties").as_object().erase("metadata");

  json::Object subresources;
  if (schema.at("properties").as_object().contains("status"))
    subresources["status"] = json::Object();
  if (const auto& [spec, status, selector] = options.scale; !spec.empty()) {
    subresources["scale"] = {{"specReplicasPath", spec}, {"statusReplicasPath", status}};
    put(subresources["scale"].as_object(), "labelSelectorPath", selector);
  }
  json::Object version{{"name", resource.version},
                       {"served", true},
                       {"storage", true},
                       {"subresources", std::move(subresources)}};
  for (const auto& column : options.columns) {
    json::Object one{{"name", column.name}, {"type", column.type}, {"jsonPath", column.path}};
    if (column.wide) one["priority"] = 1;
    append(version, "additionalPrinterColumns", std::move(one));
  }
  version["schema"].emplace_object()["openAPIV3Schema"] = std::move(schema);

  json::Object names{{"kind", resource.kind},
                     {"plural", resource.plural},
                     {"singular", text::to_lower(resource.kind)}};
  append_all(names, "shortNames", options.short_names);
  append_all(names, "categories", options.categories);
  json::Object spec{{"group", resource.group},
                    {"scope", resource.namespaced ? "Namespaced" : "Cluster"},
                    {"names", std::move(names)}};
  append(spec, "versions", std::move(version));
  const ObjectMeta metadata{.name = resource.crd_name()};
  return {{"apiVersion", crd_resource.api_version()},
          {"kind", crd_resource.kind},
          {"metadata", metadata.to_json()},
          {"spec", std::move(spec)}};
}

std::string to_yaml(const json::Object& manifest) {
  std::string out = "---\n";
  append_yaml(out, manifest, "");
  return out;
}

}  // namespace davit::kube
