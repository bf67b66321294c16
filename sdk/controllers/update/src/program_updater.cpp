#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/process.hpp>
#include <davit/update/updater.hpp>

namespace davit::update {
namespace {

/// Other lines are skipped, so that a program's tools may chatter and later keys can be added.
Result<Versions> parse_versions(std::string_view output) {
  Versions versions;
  for (const auto line : text::split(output, '\n')) {
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const auto key = text::trim(line.substr(0, equals));
    const auto value = text::trim(line.substr(equals + 1));
    if (key == "current") versions.current = value;
    if (key == "available") versions.available = value;
    if (key == "boot") versions.boot_id = value;
  }
  if (versions.current.empty()) return fail(Code::bad_reply, "check printed no current=VERSION");
  return versions;
}

/// The last line is likeliest to hold the cause, and the rest might hold anything.
std::string last_words(std::string_view errors) {
  constexpr std::size_t longest = 400;
  const auto lines = text::split(text::trim(errors), '\n');
  return lines.empty() ? "" : ": " + text::abbreviate(lines.back(), longest);
}

class ProgramUpdater final : public Updater {
 public:
  ProgramUpdater(Context context, Program program)
      : context_(std::move(context)), program_(std::move(program)) {}

  Task<Versions> check() override {
    DAVIT_CO_TRY(const auto output, co_await run("check", ""));
    co_return parse_versions(output);
  }

  Task<void> stage(std::string version) override { return without_value(run("stage", version)); }
  Task<void> reboot(std::string version) override { return without_value(run("reboot", version)); }
  Task<void> health() override { return without_value(run("health", "")); }

 private:
  Task<std::string> run(std::string verb, std::string version) {
    constexpr int first_signal_status = 129;
    // A package manager has much to say, and being cut off for it would leave its work half done.
    constexpr std::size_t output_limit = std::size_t{16} << 20U;
    kit::Command command{.program = program_.path,
                         .arguments = program_.arguments,
                         .environment = program_.environment,
                         .timeout = Duration::max(),
                         .output_limit = output_limit};
    command.arguments.push_back(verb);
    if (!version.empty()) command.arguments.push_back(std::move(version));
    auto outcome = co_await kit::run_command(context_, std::move(command));
    if (!outcome) co_return fail(outcome.error().within(verb));
    if (outcome->exit_status == 0) co_return std::move(outcome->output);
    // A shutdown may kill the very program that started it.
    const bool killed = outcome->exit_status >= first_signal_status;
    co_return fail(killed ? Code::unavailable : Code::failed_precondition,
                   "{} exited with status {}{}", verb, outcome->exit_status,
                   last_words(outcome->error_output));
  }

  Context context_;
  Program program_;
};

}  // namespace

std::shared_ptr<Updater> make_program_updater(Context context, Program program) {
  return std::make_shared<ProgramUpdater>(std::move(context), std::move(program));
}

}  // namespace davit::update
