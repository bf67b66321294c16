#pragma once

#include <version>

#include <boost/version.hpp>
#include <fmt/format.h>

#include <davit/cloud/detail/release.hpp>
#include <davit/core/task.hpp>

// What a plugin and its host must agree on. It is one literal, so that the host can read it from
// the plugin's file before any of the plugin's code runs.

#define DAVIT_DETAIL_QUOTE_TOKENS(...) #__VA_ARGS__
#define DAVIT_DETAIL_QUOTE(...) DAVIT_DETAIL_QUOTE_TOKENS(__VA_ARGS__)
/// " NAME=value", or " NAME=NAME" for a macro that is not defined.
#define DAVIT_DETAIL_SETTING(name) " " #name "=" DAVIT_DETAIL_QUOTE(name)

#ifdef __clang__
#define DAVIT_DETAIL_COMPILER "clang-" DAVIT_DETAIL_QUOTE(__clang_major__)
#else
#define DAVIT_DETAIL_COMPILER "gcc-" DAVIT_DETAIL_QUOTE(__GNUC__)
#endif

#ifdef __has_feature
#define DAVIT_DETAIL_HAS_FEATURE(name) __has_feature(name)
#else
#define DAVIT_DETAIL_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || DAVIT_DETAIL_HAS_FEATURE(address_sanitizer)
#define DAVIT_DETAIL_SANITIZER "address"
#elif defined(__SANITIZE_THREAD__) || DAVIT_DETAIL_HAS_FEATURE(thread_sanitizer)
#define DAVIT_DETAIL_SANITIZER "thread"
#else
#define DAVIT_DETAIL_SANITIZER "none"
#endif

#define DAVIT_DETAIL_FINGERPRINT_TAG "davit plugin fingerprint: "

// clang-format off
#define DAVIT_DETAIL_FINGERPRINT \
  "release=" DAVIT_DETAIL_RELEASE \
  " compiler=" DAVIT_DETAIL_COMPILER \
  " sanitizer=" DAVIT_DETAIL_SANITIZER \
  DAVIT_DETAIL_SETTING(BOOST_VERSION) \
  DAVIT_DETAIL_SETTING(FMT_VERSION) \
  DAVIT_DETAIL_SETTING(_GLIBCXX_DEBUG) \
  DAVIT_DETAIL_SETTING(_GLIBCXX_USE_CXX11_ABI) \
  DAVIT_DETAIL_SETTING(_LIBCPP_VERSION) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_ENABLE_BUFFER_DEBUGGING) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_ENABLE_HANDLER_TRACKING) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_HAS_EPOLL) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_HAS_IO_URING) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_HAS_STD_ALIGNED_ALLOC) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_HAS_THREAD_KEYWORD_EXTENSION) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_HAS_THREADS) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_NO_TYPEID) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE) \
  DAVIT_DETAIL_SETTING(BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT)
// clang-format on
