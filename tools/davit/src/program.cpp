#include "program.hpp"

#include <csignal>
#include <cstdlib>
#include <iostream>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <unistd.h>

#include <davit/core/concurrency.hpp>
#include <davit/core/detail/background_stream.hpp>
#include <davit/core/printable.hpp>
#include <davit/core/text.hpp>
#include <davit/core/version.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/fake/provider.hpp>
#include <davit/openstack/provider.hpp>

#include "plugin_loader.hpp"

namespace davit::command {
namespace {

constexpr int wrong_usage = 2;

struct LogSettings {
  std::size_t verbosity = 0;
  std::string format = "text";

  void declare(const Flags& flags) {
    flags.count("-v,--v", verbosity, "Log more: 3 adds debug records, 6 traces", 0);
    flags.choice("--log-format,--logging-format", {"text", "json"}, format, "Of the log");
  }

  [[nodiscard]] std::shared_ptr<Logger> make_logger(std::ostream& out,
                                                    std::shared_ptr<Clock> clock) const {
    auto level = LogLevel::info;
    if (verbosity >= 3) level = LogLevel::debug;
    if (verbosity >= 6) level = LogLevel::trace;
    return make_stream_logger(out, std::move(clock), level,
                              format == "json" ? LogFormat::json : LogFormat::text);
  }
};

Result<Registry> make_registry(const std::vector<ProviderEntry>& extra,
                               const std::vector<std::string>& plugins) {
  Registry registry;
  for (const auto& entry : extra) DAVIT_CHECK(registry.add(entry));
  for (const auto& file : plugins) {
    auto entry = load_plugin(file);
    const auto added = entry ? registry.add(*std::move(entry)) : fail(entry.error());
    if (!added) return fail(added.error().within("--plugin " + file));
  }
  auto aws = ec2::provider_entry();
  aws.name = "aws";
  for (const auto& built_in :
       {ec2::provider_entry(), aws, fake::provider_entry(), openstack::provider_entry()}) {
    // The user's wins, or a provider that a later release adds would break one of its name.
    const auto added = registry.add(built_in);
    if (!added && added.error().code != Code::already_exists) return fail(added.error());
  }
  return registry;
}

/// A name lookup cannot be cancelled, and must not keep a process that was told to end.
void exit_soon_regardless() {
  constexpr unsigned seconds = 4;
  std::signal(SIGALRM, [](int /*number*/) { std::_Exit(EXIT_FAILURE); });
  ::alarm(seconds);
}

Result<void> execute(boost::asio::io_context& io, Session& session, const Action& action) {
  std::signal(SIGPIPE, SIG_IGN);
  boost::asio::signal_set signals(io, SIGINT, SIGTERM);
  Result<void> outcome;
  auto job = spawn(io.get_executor(), action(session), [&](Result<void> result) {
    outcome = std::move(result);
    io.stop();
  });
  signals.async_wait([&](boost::system::error_code aborted, int /*number*/) {
    if (aborted) return;
    exit_soon_regardless();
    if (session.on_interrupt) {
      session.on_interrupt();
    } else {
      job.cancel();
    }
  });
  io.run();
  DAVIT_CHECK(outcome);
  if (!session.out.flush()) return fail(Code::internal, "the output could not be written");
  return ok();
}

int complain(std::ostream& err, const Program& program, const Error& error, int status) {
  constexpr std::size_t longest = 16384;
  err.clear();
  err << program.name + ": " + printable(text::abbreviate(error.message, longest), "\n") + '\n';
  return status;
}

}  // namespace

int run_program(int argc, const char* const* argv, const Program& program) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  davit::detail::BackgroundStream err(STDERR_FILENO);
  err << std::unitbuf;
  err.tie(&std::cout);
  bool show_version = false;
  LogSettings logging;
  std::vector<std::string> plugins;
  const Flags flags(program.name, program.description);
  flags.optional_value("--version", "Print Davit's version", [&](const std::string& value) {
    // Upstream also takes a version here, which only changes what it calls itself.
    show_version = text::parse_bool(value).value_or(!value.starts_with('v'));
    return ok();
  });
  flags.texts("--plugin", "FILE", plugins, "Load a provider from this shared library");
  logging.declare(flags);
  program.declare_subcommands(flags);

  const auto parsed = flags.parse(words, std::cout);
  if (show_version) {
    std::cout << "davit " << version << '\n';
    return EXIT_SUCCESS;
  }
  if (!parsed) return complain(err, program, parsed.error(), wrong_usage);
  if (!parsed->action) return EXIT_SUCCESS;

  boost::asio::io_context io(1);
  auto registry = make_registry(program.providers, plugins);
  if (!registry) return complain(err, program, registry.error(), EXIT_FAILURE);
  Session session{.context = Context::system(io.get_executor()),
                  .registry = *std::move(registry),
                  .environment = Environment::of_process(),
                  .out = std::cout,
                  .err = err};
  session.context.log = logging.make_logger(err, session.context.clock);
  for (const auto& warning : parsed->warnings) session.context.log->warning(warning);

  const auto outcome = execute(io, session, parsed->action);
  if (outcome) return EXIT_SUCCESS;
  if (logging.format != "json") return complain(err, program, outcome.error(), EXIT_FAILURE);
  session.context.log->error(outcome.error().message);
  return EXIT_FAILURE;
}

}  // namespace davit::command
