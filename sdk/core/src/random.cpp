#include <cmath>
#include <random>

#include <fmt/format.h>

#include <davit/core/random.hpp>

namespace davit {
namespace {

class EngineRandom final : public Random {
 public:
  explicit EngineRandom(std::seed_seq& seed) : engine_(seed) {}
  std::uint64_t next() override { return engine_(); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace

double Random::fraction() { return std::ldexp(static_cast<double>(next() >> 11U), -53); }

std::string Random::uuid() {
  const auto high = next();
  const auto low = next();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xffffU,
                     high & 0xfffU, 0x8000U | (low >> 50U), low & 0xffff'ffff'ffffU);
}

std::shared_ptr<Random> make_seeded_random(std::uint64_t seed) {
  std::seed_seq halves{seed >> 32U, seed & 0xffff'ffffU};
  return std::make_shared<EngineRandom>(halves);
}

std::shared_ptr<Random> make_system_random() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device(), device(), device()};
  return std::make_shared<EngineRandom>(seed);
}

}  // namespace davit
