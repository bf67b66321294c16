#include <algorithm>
#include <array>

#include <davit/core/text.hpp>
#include <davit/kube/labels.hpp>

#include "../../templates/operator/resource.hpp"
#include "scaffold.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

/// With "-operator" or "List" after it, a name must still be a DNS label.
constexpr std::size_t longest_operator_name = 50;

struct NewOperatorSettings {
  std::string plural;
  std::string kind;
  std::string group = "example.com";
  std::string directory;
};

/// "build-policies" gives "BuildPolicy". English has more exceptions, for which there is `--kind`.
std::string kind_for(std::string plural) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> endings{
      {{"ies", "y"},
       {"caches", "cache"},
       {"ches", "ch"},
       {"shes", "sh"},
       {"sses", "ss"},
       {"tuses", "tus"},
       {"xes", "x"},
       {"ss", "ss"},
       {"is", "is"},
       {"us", "us"},
       {"s", ""}}};
  for (const auto& [from, to] : endings) {
    if (plural == "s" || !plural.ends_with(from)) continue;
    plural.replace(plural.size() - from.size(), from.size(), to);
    break;
  }
  std::string kind;
  for (const auto word : text::split(plural, '-')) {
    if (!word.empty()) (kind += text::as_upper(word.front())) += word.substr(1);
  }
  return kind;
}

/// Such as "on", which the project's YAML files would have to quote.
bool is_yaml_keyword(std::string_view word) {
  return kube::to_yaml({{"word", word}}).contains('"');
}

Result<void> check_operator_names(const NewOperatorSettings& settings) {
  const auto& [plural, kind, group, directory] = settings;
  DAVIT_CHECK(check_project_name(plural, "an operator"));
  if (plural.size() > longest_operator_name || plural.ends_with('-')) {
    return fail(Code::invalid_argument,
                "'{}' cannot name an operator: use at most {} characters, and do not end in '-'",
                plural, longest_operator_name);
  }
  if (kind.empty() || kind.size() > longest_operator_name || !text::is_upper(kind.front()) ||
      !std::ranges::all_of(kind, text::is_alphanumeric)) {
    return fail(Code::invalid_argument,
                "--kind is '{}': expected a capital letter and then letters or digits, {} at most",
                kind, longest_operator_name);
  }
  if (kind == "Spec" || kind == "Status" || is_yaml_keyword(kind) || is_yaml_keyword(plural)) {
    return fail(
        Code::invalid_argument,
        "'{}' or its kind '{}' has another meaning in the project; choose another name or --kind",
        plural, kind);
  }
  if (!group.contains('.') || !kube::is_valid_object_name(group) ||
      !text::is_lower(group.front())) {
    return fail(Code::invalid_argument, "--group is '{}': expected a domain, such as example.com",
                group);
  }
  return ok();
}

Task<void> run_new_operator(Session& session, NewOperatorSettings settings) {
  const auto& plural = settings.plural;
  if (settings.kind.empty()) settings.kind = kind_for(plural);
  DAVIT_CO_CHECK(check_operator_names(settings));
  DAVIT_CO_CHECK(write_project(
      session, settings.directory.empty() ? plural : settings.directory,
      {.templates = {"operator"},
       .replacements = {{"widgets", plural},
                        {"widget", text::to_lower(settings.kind)},
                        {"Widget", settings.kind},
                        {"example.com", settings.group},
                        {"operator_template", text::replace_all(plural, "-", "_") + "_operator"}},
       .made_files = {
           {"config/crd.yaml", kube::to_yaml(kube::crd_of<operator_template::v1::Widget>())}}}));
  session.out << "Its resource is the kind " << settings.kind << " of " << settings.group
              << "/v1.\n";
  co_return ok();
}

}  // namespace

void declare_new_operator(const Flags& davit) {
  const auto settings = std::make_shared<NewOperatorSettings>();
  const auto flags = davit.subcommand(
      "new-operator", "Write an operator's project, ready to build and test",
      [settings](Session& session) { return run_new_operator(session, *settings); });
  flags.argument("NAME", settings->plural, "The plural of its resource, such as widgets");
  flags.text("--kind", "KIND", settings->kind, "By default the singular of NAME, such as Widget");
  flags.text("--group", "DOMAIN", settings->group, "The resource's API group");
  flags.text("--directory", "PATH", settings->directory, "Where to write it; by default ./NAME");
}

}  // namespace davit::command
