#include "memory.hpp"

namespace davit::openstack::balancer {
namespace {

using namespace std::chrono_literals;

constexpr Duration list_lifetime = 8s;
constexpr std::size_t fewest_to_share = 3;
/// About how many items of a list cost as much as a request of their own.
constexpr std::size_t items_per_request = 10;

}  // namespace

Memory& Memory::of(const Client& client) {
  auto& memory = client.facts().balancers;
  if (!memory) memory = std::make_shared<Memory>();
  return *memory;
}

Memory::OfService& Memory::service(const OwnerMark& mark, TimePoint now) {
  if (!services_.contains(mark)) {
    std::erase_if(services_, [&](const auto& entry) { return now - entry.second.used > 1h; });
  }
  auto& known = services_[mark];
  known.used = now;
  return known;
}

Strings Memory::leaving(const std::string& balancer_id) const {
  Strings names;
  for (const auto& [mark, known] : services_) {
    if (known.leaving.first == balancer_id) names.push_back(known.leaving.second);
  }
  return names;
}

void Memory::note_check(const OwnerMark& mark, TimePoint now) {
  auto& known = service(mark, now);
  // A list from before the change could show what has been undone as still in order.
  known.checked = known.changed < now - list_lifetime ? now : TimePoint::min();
}

std::shared_ptr<SharedLists> Memory::lists_for(const OwnerMark& mark, TimePoint now) {
  const auto oldest = now - list_lifetime;
  if (lists_) {
    const auto& balancers = std::get<SharedList<Balancer>>(lists_->lists).items;
    if (balancers) balancer_count_ = balancers->size();
    if (lists_->began < oldest) lists_.reset();
  }
  const auto is_recent = [&](const auto& entry) { return entry.second.checked >= oldest; };
  if (service(mark, now).checked < oldest) return nullptr;
  const auto recent = static_cast<std::size_t>(std::ranges::count_if(services_, is_recent));
  if (!lists_ && recent >= std::max(fewest_to_share, balancer_count_ / items_per_request)) {
    lists_ = std::make_shared<SharedLists>();
    lists_->began = now;
  }
  return lists_;
}

Task<int> Memory::version(Client client) {
  DAVIT_CO_TRY(const auto turn, co_await lock("version"));
  if (client.clock().now() < version_expires_) co_return version_;
  DAVIT_CO_TRY(version_, co_await client.newest_version(Service::load_balancer));
  version_expires_ = client.clock().after(1h);
  co_return version_;
}

Task<Semaphore::Permit> Memory::lock(const std::string& id) {
  std::erase_if(locks_, [](const auto& entry) { return entry.second.in_use() == 0; });
  return locks_.try_emplace(id, 1).first->second.acquire();
}

}  // namespace davit::openstack::balancer
