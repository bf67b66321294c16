// INI, and the AWS files: a cloud config, ~/.aws/credentials and ~/.aws/config.
#include <davit/kit/ini.hpp>
#include <davit/testing/simulation.hpp>

#include "providers/ec2/src/config/settings.hpp"
#include "sandbox.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

namespace ini = kit::ini;

std::string in_gcfg_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    if (character == '\\' || character == '"' || character == '\n') quoted += '\\';
    quoted += character == '\n' ? 'n' : character;
  }
  return quoted + '"';
}

std::string write_ini(const std::vector<ini::Section>& sections) {
  std::string text;
  for (const auto& section : sections) {
    text += fmt::format("[{} {}]\n", section.name, in_gcfg_quotes(section.subsection));
    for (const auto& entry : section.entries) {
      if (!entry.value) continue;
      const auto value = in_gcfg_quotes(*entry.value);
      text += fmt::format(" {}{}\n", entry.key, entry.bare ? "" : "=" + value);
    }
  }
  return text;
}

void check_ini_error(const Error& error) {
  require(error.message.starts_with("f:"), "an error names its line");
  require(!error.message.contains(secret_value), "no error quotes the file");
}

void check_ini(std::string_view text) {
  const auto sections = ini::parse(text, "f");
  if (!sections) {
    check_ini_error(sections.error());
    return;
  }
  for (const auto& section : *sections) {
    for (const auto& entry : section.entries) {
      if (!entry.value) check_ini_error(entry.value.error());
    }
  }
  const auto written = write_ini(*sections);
  const auto again = ini::parse(written, "f");
  require(again && write_ini(*again) == written, "INI reads back");
}

bool load_aws_files(std::string_view input) {
  const Sandbox sandbox(input, {"cloud.conf", "credentials", "config"});
  // With the first, no file can make a client of the metadata service.
  const Environment environment{
      {{"AWS_EC2_METADATA_DISABLED", "true"},
       {"AWS_SHARED_CREDENTIALS_FILE", sandbox.directory() / "credentials"},
       {"AWS_CONFIG_FILE", sandbox.directory() / "config"}}};
  static const testing::Simulation idle_loop;
  const auto settings = ec2::load_settings(idle_loop.context(), sandbox.files()[0], environment);
  if (!settings) {
    sandbox.require_no_secret(settings.error().message);
    return false;
  }
  sandbox.require_no_secret(settings->warnings);
  require(settings->config.region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") ==
              std::string::npos,
          "a region cannot lead to another host");
  return true;
}

}  // namespace

bool fuzz_ini(std::string_view input) {
  check_ini(input.substr(0, input.find("\n@\n")));
  return load_aws_files(input);
}

}  // namespace davit::fuzz
