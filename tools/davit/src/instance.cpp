#include <davit/core/concurrency.hpp>
#include <davit/core/file.hpp>

#include "connections.hpp"
#include "instance_changes.hpp"
#include "instance_output.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

constexpr std::size_t largest_volume_gib = 1'000'000;

struct InstanceSettings {
  CloudFlags cloud;
  OutputFormat output;
  std::string reference;
  bool wait = true;
  bool force = false;
  bool hard = false;
  Duration timeout = std::chrono::minutes(10);
  InstanceSpec spec;
  std::optional<FloatingIpSpec> floating_ip;
};

/// What each verb runs with.
struct InstanceCall {
  const InstanceSettings& settings;
  std::ostream& out;
  Cloud cloud;
  InstanceChanges changes;

  Task<void> show(Task<InstanceStatus> task) {
    DAVIT_CO_TRY(const auto instance, co_await std::move(task));
    print_instance(out, settings.output, instance, cloud.address_preference());
    co_return ok();
  }

  Task<void> list() {
    InstanceFilter filter;
    if (!settings.reference.empty()) filter.name = settings.reference;
    DAVIT_CO_TRY(const auto instances, co_await cloud.list(filter));
    print_instances(out, settings.output, instances, cloud.address_preference());
    co_return ok();
  }

  Task<void> get() {
    DAVIT_CO_TRY(const auto instance, co_await changes.resolve(settings.reference));
    print_instance(out, settings.output, instance, cloud.address_preference());
    if (settings.output.name == "table") print_metadata(out, instance);
    co_return ok();
  }

  Task<void> create() { return show(changes.create(settings.spec, settings.floating_ip)); }
  Task<void> start() { return show(changes.set_power(settings.reference, true)); }
  Task<void> stop() { return show(changes.set_power(settings.reference, false)); }

  Task<void> reboot() {
    return show(
        changes.reboot(settings.reference, settings.hard ? RebootKind::hard : RebootKind::soft));
  }

  Task<void> console() {
    DAVIT_CO_TRY(const auto instance, co_await changes.resolve(settings.reference));
    DAVIT_CO_TRY(const auto text, co_await read_console(cloud, instance.identifier()));
    if (settings.output.name == "table") {
      out << text << (text.empty() || text.ends_with('\n') ? "" : "\n");
    } else {
      settings.output.print(out, {},
                            json::Object{{"id", instance.identifier().id}, {"output", text}});
    }
    co_return ok();
  }

  Task<void> remove() {
    DAVIT_CO_CHECK(co_await changes.remove(settings.reference, settings.force));
    const std::string result = settings.wait ? "deleted" : "deleting";
    settings.output.print(out, {{settings.reference, result}},
                          json::Object{{"instance", settings.reference}, {"result", result}});
    co_return ok();
  }
};

using Verb = Task<void> (InstanceCall::*)();

Task<void> run_verb(Session& session, std::shared_ptr<const InstanceSettings> settings, Verb verb) {
  DAVIT_CO_TRY(const auto cloud, settings->cloud.open(session));
  InstanceCall call{
      .settings = *settings,
      .out = session.out,
      .cloud = cloud,
      .changes = InstanceChanges(cloud, session.context.clock, session.err, settings->wait)};
  auto done = co_await with_deadline(*session.context.clock, settings->timeout, (call.*verb)());
  if (!done && verb == &InstanceCall::create && done.error().code != Code::already_exists) {
    done.error().message += fmt::format(
        "\nIf anything was made, the same command resumes and 'davit instance delete {}' removes "
        "it.",
        settings->spec.name);
  }
  co_return done;
}

Flags::Setter pair_into(std::map<std::string, std::string>& pairs) {
  return [&pairs](const std::string& text) -> Result<void> {
    const auto equals = text.find('=');
    if (equals == std::string::npos) return fail(Code::invalid_argument, "expected KEY=VALUE");
    pairs[text.substr(0, equals)] = text.substr(equals + 1);
    return ok();
  };
}

Result<VolumeSpec> volume_of(std::string name, std::string_view size) {
  const auto gib = parse_count(size);
  if (!gib || *gib == 0 || *gib > largest_volume_gib) {
    return fail(Code::invalid_argument, "expected a size in GiB, such as 20");
  }
  return VolumeSpec{.name = std::move(name), .size_gib = static_cast<int>(*gib)};
}

void declare_storage_flags(const Flags& flags, InstanceSpec& spec) {
  flags.custom("--boot-volume", "GIB", "Boot from a new volume of this size", "",
               [&spec](const std::string& size) -> Result<void> {
                 DAVIT_TRY(spec.boot_volume, volume_of("", size));
                 return ok();
               });
  flags.custom("--volume", "NAME=GIB", "Attach a new volume (repeatable)", "",
               [&spec](const std::string& text) -> Result<void> {
                 const auto at = text.rfind('=');
                 if (at == std::string::npos)
                   return fail(Code::invalid_argument, "expected NAME=GIB");
                 DAVIT_TRY(auto volume, volume_of(text.substr(0, at), text.substr(at + 1)));
                 spec.extra_volumes.push_back(std::move(volume));
                 return ok();
               });
  flags.custom("--user-data", "FILE", "Give the instance this file's bytes", "",
               [&spec](const std::string& path) -> Result<void> {
                 DAVIT_TRY(auto bytes, read_file(path));
                 spec.user_data = Secret(std::move(bytes));
                 return ok();
               });
}

void declare_spec_flags(const Flags& flags, InstanceSettings& settings) {
  auto& spec = settings.spec;
  flags.argument("NAME", spec.name, "The new instance's name");
  flags.text("--image", "NAME", spec.image, "The image, by name or id, as all references go");
  flags.text("--flavor,--machine-type", "NAME", spec.machine_type, "The machine type");
  flags.text("--zone", "NAME", spec.zone, "The availability zone");
  flags.custom("--network", "NAME", "Add an interface on this network (repeatable)", "",
               [&spec](const std::string& network) {
                 spec.interfaces.push_back({.network = network});
                 return ok();
               });
  flags.texts("--security-group", "NAME", spec.security_groups, "A security group");
  flags.text("--key-pair", "NAME", spec.key_pair, "The SSH key pair");
  flags.text("--server-group,--placement-group", "NAME", spec.placement_group, "Where to place it");
  flags.custom("--floating-ip", "POOL|ADDRESS", "Attach a new address from this pool, or your own",
               "", [&floating_ip = settings.floating_ip](const std::string& text) {
                 auto& wanted = floating_ip.emplace();
                 (IpAddress::parse(text) ? wanted.address : wanted.pool) = text;
                 return ok();
               });
  declare_storage_flags(flags, spec);
  flags.custom("--metadata", "KEY=VALUE", "A metadata entry (repeatable)", "",
               pair_into(spec.metadata));
  flags.custom("--option", "KEY=VALUE", "An option of this provider (repeatable)", "",
               pair_into(spec.options));
}

}  // namespace

void declare_instance(const Flags& davit) {
  const auto settings = std::make_shared<InstanceSettings>();
  const auto group = davit.subcommand("instance", "List, create, delete and control instances");
  // On the group as well as on each verb, so that they may stand before it or after.
  settings->cloud.declare(group);
  const auto declare_verb = [&](const std::string& name, const std::string& help, Verb verb) {
    auto flags = group.subcommand(name, help, [settings, verb](Session& session) {
      return run_verb(session, settings, verb);
    });
    settings->output.declare(flags);
    settings->cloud.declare(flags);
    flags.duration("--timeout", settings->timeout, "For the whole command");
    if (verb != &InstanceCall::list && verb != &InstanceCall::create) {
      flags.argument("INSTANCE", settings->reference, "A name, an id or a providerID");
    }
    if (verb != &InstanceCall::list && verb != &InstanceCall::get &&
        verb != &InstanceCall::console) {
      flags.boolean("--wait", settings->wait,
                    verb == &InstanceCall::remove
                        ? "Wait until it is gone; always, for one that 'create' made"
                        : "Wait until the change is complete");
    }
    return flags;
  };
  declare_verb("list", "List the project's instances", &InstanceCall::list)
      .text("--name", "NAME", settings->reference, "Only those with this whole name");
  declare_verb("get", "Show one instance", &InstanceCall::get);
  declare_spec_flags(declare_verb("create", "Create an instance", &InstanceCall::create),
                     *settings);
  declare_verb("delete", "Delete an instance and what was made for it", &InstanceCall::remove)
      .boolean("--force", settings->force, "Even if it belongs to a Machine or a bastion");
  declare_verb("start", "Power an instance on, or resume it", &InstanceCall::start);
  declare_verb("stop", "Power an instance off", &InstanceCall::stop);
  declare_verb("reboot", "Restart an instance", &InstanceCall::reboot)
      .boolean("--hard", settings->hard, "Cut its power, rather than ask the guest");
  declare_verb("console", "Print what an instance wrote to its console", &InstanceCall::console);
}

}  // namespace davit::command
