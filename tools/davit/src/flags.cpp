#include "flags.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <CLI/CLI.hpp>

#include <davit/core/text.hpp>

namespace davit::command {
namespace {

/// Go's spellings that CLI11 reads otherwise: "--a_b", "-v=2", and "--name=" for an empty value.
/// The result is in CLI11's order, last word first.
std::vector<std::string> respell(const std::vector<std::string>& words) {
  std::vector<std::string> respelled;
  bool flags_ended = false;
  for (const auto& word : words) {
    flags_ended = flags_ended || word == "--";
    const auto equals = word.find('=');
    auto name = word.substr(0, equals);
    const bool is_long = name.starts_with("--");
    if (flags_ended || !(is_long || (name.size() == 2 && name[0] == '-'))) {
      respelled.push_back(word);
      continue;
    }
    std::ranges::replace(name, '_', '-');
    if (equals == std::string::npos) {
      respelled.push_back(name);
    } else if (is_long && equals + 1 < word.size()) {
      respelled.push_back(name + word.substr(equals));
    } else {
      respelled.push_back(name);
      respelled.push_back(word.substr(equals + 1));
    }
  }
  std::ranges::reverse(respelled);
  return respelled;
}

/// A flag's value is left out, since it may be a secret.
std::string describe_unknown(const std::string& word) {
  const auto* what = word.starts_with('-') ? "unknown flag" : "unexpected argument";
  return fmt::format("{} '{}'", what, word.substr(0, word.find('=')));
}

/// Throws, since CLI11 knows no other way to refuse a value.
void apply(const Flags::Setter& set, const std::string& names, const std::string& value) {
  const auto stored = set(value);
  if (stored) return;
  const auto name = names.substr(names.rfind(',') + 1);
  throw CLI::ValidationError(fmt::format("{} is '{}': {}", name, value, stored.error().message));
}

CLI::Option* add_switch(CLI::App& app, const std::string& names, const std::string& help,
                        Flags::Setter set) {
  const auto apply_each = [names, set = std::move(set)](const CLI::results_t& values) {
    for (const auto& value : values) apply(set, names, value);
    return true;
  };
  return app.add_option(names, apply_each, help)
      ->expected(0)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

Result<void> check_choice(const std::vector<std::string>& choices, const std::string& value) {
  if (std::ranges::count(choices, value) > 0) return ok();
  return fail(Code::invalid_argument, "expected one of {}", text::join(choices, ", "));
}

}  // namespace

struct Flags::Shared {
  CLI::App top;
  std::map<const CLI::App*, Action> actions;
  std::vector<std::string> warnings;
};

Flags::Flags(const std::string& program, const std::string& description)
    : shared_(std::make_shared<Shared>()), app_(&shared_->top) {
  constexpr std::size_t help_column = 44;
  app_->name(program)->description(description)->allow_extras()->require_subcommand(0, 1);
  app_->get_formatter()->column_width(help_column);
}

Flags Flags::subcommand(const std::string& name, const std::string& description,
                        Action action) const {
  auto child = under("Flags");
  // A parent's flags may then follow the subcommand.
  child.app_ = app_->add_subcommand(name, description)->fallthrough();
  child.app_->group("Commands");
  shared_->actions[child.app_] = std::move(action);
  return child;
}

Flags Flags::under(std::string heading) const {
  auto flags = *this;
  flags.heading_ = std::move(heading);
  return flags;
}

void Flags::custom(const std::string& names, const std::string& value_name, const std::string& help,
                   const std::string& default_text, Setter set) const {
  add_switch(*app_, names, help, std::move(set))
      ->expected(1)
      ->type_name(value_name)
      ->default_str(default_text)
      ->group(heading_);
}

void Flags::text(const std::string& names, const std::string& value_name, std::string& target,
                 const std::string& help) const {
  custom(names, value_name, help, target, [&target](const std::string& value) {
    target = value;
    return ok();
  });
}

void Flags::texts(const std::string& names, const std::string& value_name,
                  std::vector<std::string>& target, const std::string& help) const {
  custom(names, value_name, help + " (repeatable)", "", [&target](const std::string& value) {
    target.push_back(value);
    return ok();
  });
}

void Flags::list(const std::string& names, const std::string& value_name, const std::string& help,
                 Setter add) const {
  custom(names, value_name, help + " (repeatable)", "",
         [add = std::move(add)](const std::string& value) -> Result<void> {
           for (const auto& item : text::split_list(value)) DAVIT_CHECK(add(item));
           return ok();
         });
}

void Flags::choices(const std::string& names, const std::vector<std::string>& choices,
                    std::vector<std::string>& target, const std::string& help) const {
  custom(names, text::join(choices, ","), help + " (repeatable)", "",
         [&target, choices](const std::string& value) -> Result<void> {
           const auto items = text::split_list(value);
           // An unset variable in a script must not widen the choice to all.
           if (items.empty()) return check_choice(choices, value);
           for (const auto& item : items) DAVIT_CHECK(check_choice(choices, item));
           target.insert(target.end(), items.begin(), items.end());
           return ok();
         });
}

void Flags::choice(const std::string& names, const std::vector<std::string>& choices,
                   std::string& target, const std::string& help) const {
  custom(names, text::join(choices, "|"), help, target,
         [&target, choices](const std::string& value) -> Result<void> {
           DAVIT_CHECK(check_choice(choices, value));
           target = value;
           return ok();
         });
}

void Flags::optional_value(const std::string& names, const std::string& help, Setter set) const {
  add_switch(*app_, names, help, std::move(set))->group(heading_);
}

void Flags::boolean(const std::string& names, bool& target, const std::string& help) const {
  optional_value(names, target ? help + " (on unless =false)" : help,
                 [&target](const std::string& value) -> Result<void> {
                   const auto parsed = text::parse_bool(value);
                   if (!parsed) return fail(Code::invalid_argument, "expected true or false");
                   target = *parsed;
                   return ok();
                 });
}

void Flags::duration(const std::string& names, Duration& target, const std::string& help,
                     Duration least) const {
  custom(names, "DURATION", help, format_duration(target),
         [&target, least](const std::string& value) -> Result<void> {
           const auto parsed = parse_duration(value);
           if (!parsed) return fail(Code::invalid_argument, "expected a duration such as 1m30s");
           if (*parsed < least) {
             return fail(Code::invalid_argument, "expected at least {}", format_duration(least));
           }
           target = *parsed;
           return ok();
         });
}

void Flags::count(const std::string& names, std::size_t& target, const std::string& help,
                  std::size_t least, std::size_t most) const {
  custom(names, "N", help, target < least ? "" : std::to_string(target),
         [&target, least, most](const std::string& value) -> Result<void> {
           const auto parsed = parse_count(value);
           if (!parsed || *parsed < least || *parsed > most) {
             return fail(Code::invalid_argument, "expected a number from {} to {}", least, most);
           }
           target = *parsed;
           return ok();
         });
}

void Flags::rate(const std::string& names, double& target, const std::string& help) const {
  custom(names, "RATE", help, fmt::format("{}", target),
         [&target](const std::string& value) -> Result<void> {
           const auto parsed = text::parse_number<double>(value);
           if (!parsed || !std::isfinite(*parsed)) {
             return fail(Code::invalid_argument, "expected a number such as 2.5");
           }
           // To client-go, a negative rate is no limit.
           target = std::max(*parsed, 0.0);
           return ok();
         });
}

void Flags::argument(const std::string& name, std::string& target, const std::string& help) const {
  const auto refuse_empty = [](const std::string& value) {
    return std::string(value.empty() ? "it is empty" : "");
  };
  app_->add_option(name, target, help)->required()->check(refuse_empty)->type_name("");
}

void Flags::arguments(const std::string& name, const std::vector<std::string>& choices,
                      std::vector<std::string>& target, const std::string& help) const {
  const auto refuse_others = [choices](const std::string& value) {
    if (std::ranges::count(choices, value) > 0) return std::string();
    return fmt::format("expected one of {}, not '{}'", text::join(choices, ", "), value);
  };
  app_->add_option(name, target, help)->check(refuse_others)->type_name("");
}

void Flags::ignored(const std::string& name, bool is_boolean, std::string_view consequence) const {
  const auto warning = fmt::format("{} has no meaning for davit, and is ignored{}{}", name,
                                   consequence.empty() ? "" : ": ", consequence);
  add_switch(*app_, name, "",
             [warning, &warnings = shared_->warnings](const std::string& /*value*/) {
               if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
               return ok();
             })
      ->expected(is_boolean ? 0 : 1)
      ->group("");
}

Result<Flags::Parsed> Flags::parse(const std::vector<std::string>& words, std::ostream& out) const {
  std::optional<std::string> complaint;
  try {
    app_->parse(respell(words));
  } catch (const CLI::CallForHelp&) {
    out << app_->help();
    return Parsed();
  } catch (const CLI::ParseError& error) {
    complaint = error.what();
  }
  const CLI::App* chosen = app_;
  std::string path = app_->get_name();
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands().front();
    path += " " + chosen->get_name();
  }
  auto extras = app_->remaining(true);
  std::erase(extras, "--");
  // Charts leave empty words behind, and upstream takes them.
  std::erase(extras, "");
  if (!extras.empty()) complaint = describe_unknown(extras.front());
  if (complaint) return fail(Code::invalid_argument, "{}\nSee '{} --help'.", *complaint, path);
  if (!shared_->actions[chosen]) {
    return fail(Code::invalid_argument, "a command is needed\n\n{}", text::trim(app_->help()));
  }
  return Parsed{.action = shared_->actions[chosen], .warnings = shared_->warnings};
}

std::optional<std::size_t> parse_count(std::string_view text) {
  return text::parse_number<std::size_t>(text);
}

}  // namespace davit::command
