// Every test of this program runs under a cap, so a limit that acts too late ends it.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "support/repeated.hpp"

#ifdef DAVIT_WITH_ASAN
// ASan reserves terabytes of addresses, so it has to keep the cap itself.
extern "C" const char* __asan_default_options() {
  return "hard_rss_limit_mb=512:max_allocation_size_mb=512:quarantine_size_mb=16";
}
#endif

namespace davit::testing {
namespace {

constexpr std::size_t memory_cap = 512 * mebibyte;

#ifndef DAVIT_WITH_ASAN
constexpr rlimit address_space{.rlim_cur = memory_cap, .rlim_max = memory_cap};
[[maybe_unused]] const int capped = setrlimit(RLIMIT_AS, &address_space);
#endif

void outgrow_the_cap() noexcept { EXPECT_FALSE(std::string(memory_cap + 1, 'x').empty()); }

TEST(MemoryCapDeathTest, EndsAProgramThatOutgrowsIt) {
  // ASan watches the cap from a thread.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(outgrow_the_cap(), "bad_alloc|allocation-size-too-big");
}

}  // namespace
}  // namespace davit::testing
