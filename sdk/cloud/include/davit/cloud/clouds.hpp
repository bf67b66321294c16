#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/cloud.hpp>

namespace davit {

/// Names a cloud: as a label of a Node, and as an annotation of a Service.
inline constexpr std::string_view cloud_name_key = "davit.dev/cloud";

struct NamedCloud {
  std::string name;
  Cloud cloud;

  /// "service/east" for "service", or just that if the cloud has no name.
  [[nodiscard]] std::string qualify(std::string_view subject) const;
  /// The error with the cloud's name in front, if it has one.
  [[nodiscard]] Error blame(const Error& error) const;
};

/// What an object says about its cloud. Any member may be empty.
struct Placement {
  /// Where its resources were seen or made. It outweighs `name`, so neither an edit nor a renamed
  /// cloud can part an object from its resources.
  std::optional<Scope> scope;
  /// The cloud that its user asks for.
  std::string name;
  std::string provider_id;
};

/// The clouds of one manager, and the rule for which of them serves an object. Copies share their
/// state, and a `NamedCloud` lasts as long as any copy.
class Clouds {
 public:
  /// One cloud with no name. It is given every object that asks for no cloud by name.
  Clouds(Cloud only);  // NOLINT(google-explicit-constructor): controllers take either

  /// The first is the default. Fails if there is none, or for a name that is bad or repeated. Build
  /// each cloud and its provider on `context_for_cloud`, as `Registry::open` does.
  static Result<Clouds> make(std::vector<NamedCloud> clouds);
  /// A name must be fit for a label's value.
  static Result<void> check_name(std::string_view name);

  [[nodiscard]] const std::vector<NamedCloud>& all() const;
  [[nodiscard]] const NamedCloud& first() const { return all().front(); }
  [[nodiscard]] bool are_named() const { return !first().name.empty(); }

  /// The cloud that has the scope, or else the first of the `candidates`. Once a cloud has shown
  /// that scope, it waits for no other. It fails with `Code::not_mine` if none has the scope, and
  /// with `Code::ambiguous` if two have.
  Task<const NamedCloud*> serving(Placement placement) const;
  /// Those that may serve it, as far as can be told without a call. An unknown name is
  /// `Code::invalid_argument`, and a providerID that fits none is `Code::not_mine`.
  [[nodiscard]] Result<std::vector<const NamedCloud*>> candidates(const Placement& placement) const;

  /// As the first cloud of its provider reads it.
  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(std::string_view text) const;

 private:
  explicit Clouds(std::vector<NamedCloud> clouds);

  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Adds the label `cloud` to every metric and log line, unless `name` is empty.
Context context_for_cloud(Context context, const std::string& name);

}  // namespace davit
