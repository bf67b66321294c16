#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <davit/core/declare.hpp>
#include <davit/kube/object.hpp>

namespace davit::kube {

/// A column of `kubectl get`.
struct Column {
  std::string_view name;
  /// A JSONPath, such as ".status.phase".
  std::string_view path;
  /// "string", "integer", "number", "boolean" or "date".
  std::string_view type = "string";
  /// Shown only with `-o wide`.
  bool wide = false;
};

inline constexpr Column age_column{"Age", ".metadata.creationTimestamp", "date"};
// The parts of the condition Ready.
inline constexpr Column ready_column{"Ready", R"(.status.conditions[?(@.type=="Ready")].status)"};
inline constexpr Column reason_column{"Reason", R"(.status.conditions[?(@.type=="Ready")].reason)"};
inline constexpr Column message_column{
    .name = "Message", .path = R"(.status.conditions[?(@.type=="Ready")].message)", .wide = true};

/// The paths that `kubectl scale` and an autoscaler use. The last is optional.
struct Scale {
  std::string_view spec_replicas;
  std::string_view status_replicas;
  std::string_view label_selector;
};

/// What `DAVIT_RESOURCE` takes: the description, then the others in alphabetical order.
struct CrdOptions {
  std::string_view description;
  std::initializer_list<std::string_view> categories;
  std::initializer_list<Column> columns;
  std::initializer_list<json::Rule> rules;
  Scale scale;
  std::initializer_list<std::string_view> short_names;
};

namespace detail {
json::Object schema_of(const json::detail::Type& type);
json::Object crd_of(const Resource& resource, const json::detail::Type& type,
                    const CrdOptions& options);
}  // namespace detail

/// The OpenAPI schema of any type that a field may have.
template <class T>
json::Object schema_of() {
  return detail::schema_of(json::detail::type_of<T>());
}

/// The CustomResourceDefinition, with one version. A field named `status` gives it that
/// subresource.
template <Object T>
json::Object crd_of() {
  return detail::crd_of(T::resource, json::detail::type_of<T>(), T::davit_crd_options());
}

/// One document, which starts with "---", for `kubectl apply`.
std::string to_yaml(const json::Object& manifest);

}  // namespace davit::kube

/// `DAVIT_RESOURCE(Type, description, options...);` is `DAVIT_STRUCT` for a `kube::Object`. The
/// struct declares `resource` and `metadata` as ordinary members.
#define DAVIT_RESOURCE(Type, ...)                                                               \
  DAVIT_STRUCT(Type);                                                                           \
  template <class = void>                                                                       \
  static const ::davit::kube::CrdOptions& davit_crd_options() {                                 \
    static const ::davit::kube::CrdOptions davit_given{__VA_OPT__(.description = __VA_ARGS__)}; \
    return davit_given;                                                                         \
  }                                                                                             \
  DAVIT_FIELD_AT(metadata, "", .omit_empty = false)
