#pragma once

#include <davit/cloud/detail/fingerprint.hpp>
#include <davit/cloud/registry.hpp>

/// Makes a shared library loadable with `davit --plugin`. Use it once, outside any namespace, with
/// an expression that gives a `davit::ProviderEntry`.
///
/// Compatibility is at source level: `davit` refuses a plugin that was built with another release,
/// compiler or Boost, or with other Asio or standard library settings.
///
/// With AddressSanitizer, set `ASAN_OPTIONS=detect_odr_violation=1`: a plugin has its own copy of
/// Davit's libraries.
#define DAVIT_PLUGIN(...)                                                           \
  extern "C" [[gnu::visibility("default")]] const char davit_plugin_fingerprint[] = \
      DAVIT_DETAIL_FINGERPRINT_TAG DAVIT_DETAIL_FINGERPRINT;                        \
  extern "C" [[gnu::visibility("default")]] void davit_plugin_entry(                \
      ::davit::ProviderEntry* entry) {                                              \
    *entry = (__VA_ARGS__);                                                         \
  }
