#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/core/text.hpp>
#include <davit/openstack/config.hpp>
#include <davit/testing/matchers.hpp>

#include "support/files.hpp"

namespace davit::testing {

/// Loading looks no further into a PEM file than its first line.
inline std::string pem(std::string_view content) {
  return fmt::format("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", content);
}

inline std::string replaced(const std::string& text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, ::testing::HasSubstr(std::string(from)));
  return text::replace_all(text, from, to);
}

/// ASCII `text` as various editors save it.
inline std::vector<std::string> saved_forms(const std::string& text) {
  const auto windows = replaced(text, "\n", "\r\n");
  return {windows,
          "\uFEFF" + windows,
          replaced(text, "\n", "\r"),
          replaced(text, "\n", " \n\n"),
          "# a: b = c\n" + replaced(text, "\n", "\n  # note\n"),
          text.substr(0, text.size() - 1)};
}

/// Every secret in these tests has "owl" in it.
MATCHER_P2(IsRefusedAt, place, cause, "") {
  if (arg.has_value()) return false;
  const auto& message = arg.error().message;
  return message.contains(std::string(place) + ": ") && message.contains(cause) &&
         !message.contains("owl");
}

class OpenStackFiles : public ::testing::Test {
 protected:
  Result<openstack::Config> load_path(const std::filesystem::path& file) {
    DAVIT_TRY(auto loaded, openstack::load_config(file, environment));
    warnings = std::move(loaded.warnings);
    return std::move(loaded.config);
  }

  static openstack::Config demo_config() {
    const openstack::Domain domain{.name = "Default"};
    return {.auth_url = "https://keystone.test/v3",
            .auth = openstack::PasswordAuth{{.name = "demo", .domain = domain}, Secret("owl")},
            .project = {.name = "web", .domain = domain},
            .region = "north",
            .proxy = http::ProxyOptions::from({})};
  }

  static std::string password_of(const Result<openstack::Config>& config) {
    if (!config) return config.error().message;
    return std::get<openstack::PasswordAuth>(config->auth).password.reveal();
  }

  TempDir files;
  Environment environment{{{"DAVIT_OPENSTACK_SITE_DIR", (files.path() / "site").string()}}};
  std::vector<std::string> warnings;
};

}  // namespace davit::testing
