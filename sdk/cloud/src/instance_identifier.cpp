#include <algorithm>

#include <davit/cloud/instance_identifier.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

std::string escape_scope_part(std::string_view part) {
  return text::replace_all(text::replace_all(part, "%", "%25"), "/", "%2F");
}

std::string unescape_scope_part(std::string_view part) {
  return text::replace_all(text::replace_all(part, "%2F", "/"), "%25", "%");
}

bool is_blank_or_control(char c) { return static_cast<unsigned char>(c) <= ' ' || c == '\x7f'; }

}  // namespace

Result<Scope> Scope::parse(std::string_view text) {
  const auto spelled = text::replace_all(text, "%2f", "%2F");
  if (const auto parts = text::split(spelled, '/'); parts.size() == 2 && !parts[1].empty()) {
    Scope scope{.region = unescape_scope_part(parts[0]), .project = unescape_scope_part(parts[1])};
    if (scope.to_string() == spelled) return scope;
  }
  return fail(Code::invalid_argument, "scope '{}' is not of the form <region>/<project>", text);
}

std::string Scope::to_string() const {
  return fmt::format("{}/{}", escape_scope_part(region), escape_scope_part(project));
}

Result<InstanceIdentifier> InstanceIdentifier::parse(std::string_view provider_id) {
  const auto malformed = [&](std::string_view cause) {
    return fail(Code::invalid_argument, "providerID '{}' {}; expected <provider>://<location>/<id>",
                provider_id, cause);
  };
  constexpr std::string_view separator = "://";
  InstanceIdentifier identifier;
  auto path = provider_id;
  if (const auto at = path.find(separator); at != std::string_view::npos) {
    if (at == 0) return malformed("has an empty provider");
    identifier.provider = path.substr(0, at);
    path.remove_prefix(at + separator.size());
  }
  if (const auto slash = path.rfind('/'); slash != std::string_view::npos) {
    identifier.location = path.substr(0, slash);
    path.remove_prefix(slash + 1);
  } else if (identifier.provider.empty()) {
    return malformed("has no '/' before its id");
  } else {
    identifier.custom_provider_id = provider_id;
  }
  identifier.id = path;
  if (identifier.id.empty()) return malformed("has no id");
  // The cloud would confirm that such an id is absent, while the instance that was meant lives.
  if (std::ranges::any_of(identifier.id, is_blank_or_control)) {
    return malformed("has white space or a control character in its id");
  }
  return identifier;
}

std::string InstanceIdentifier::provider_id() const {
  if (!custom_provider_id.empty()) return custom_provider_id;
  return fmt::format("{}{}{}/{}", provider, provider.empty() ? "" : "://", location, id);
}

bool InstanceIdentifier::names_same_instance(const InstanceIdentifier& other) const {
  return id == other.id &&
         (provider.empty() || other.provider.empty() || provider == other.provider) &&
         (!scope || !other.scope || scope == other.scope);
}

}  // namespace davit
