#include "world.hpp"

#include <algorithm>

namespace davit::simulation {

World::World(std::uint64_t seed, bool keep_history, std::span<const Fault* const> own_faults)
    : loop(seed), journal(loop.context().clock, keep_history), dice(make_seeded_random(~seed)) {
  constexpr std::array makers{make_fake_model, make_openstack_model, make_ec2_model};
  auto context = loop.context();
  context.log = journal.logger("cloud");
  cloud = makers.at(cloud_of(seed))(context);
  journal.note("run", "the cloud is {}", cloud_names.at(cloud_of(seed)));
  for (const auto* fault : faults::common) severity[fault] = static_cast<double>(below(3));
  for (const auto* fault : own_faults) severity[fault] = static_cast<double>(below(3));
}

bool World::chance(double probability) { return dice->fraction() < probability; }
std::size_t World::below(std::size_t bound) { return dice->next() % bound; }

Duration World::between(Duration least, Duration most) {
  return least + Duration(below((most - least).count()));
}

bool World::due(const Fault& fault) { return stormy && chance(fault.chance * severity.at(&fault)); }

bool World::strikes(const Fault& fault) {
  if (!due(fault)) return false;
  journal.fired(fault.name);
  return true;
}

std::optional<Asset> World::asset(const std::string& id) const {
  const auto& all = assets();
  const auto found = std::ranges::find(all, id, &Asset::id);
  return found != all.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace davit::simulation
