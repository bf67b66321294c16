#include <array>

#include "../marks.hpp"
#include "read.hpp"
#include "search.hpp"

namespace davit::openstack::balancer {
namespace {

/// Finds what outlives a balancer: floating IPs and security groups.
class NeutronSearch : Search {
 public:
  explicit NeutronSearch(Search search) : Search(std::move(search)) {}

  Task<void> run() {
    // While a balancer is busy, or is what a removal waits for, one request a look is enough.
    const bool waiting =
        removing() ? !seen_->spares.empty() : seen_->current && seen_->current->is_busy();
    const bool all_deleting = std::ranges::all_of(seen_->spares, &Balancer::is_deleting);
    if (!waiting || (removing() && !all_deleting)) DAVIT_CO_CHECK(co_await read_addresses());
    const bool may_have_group =
        removing() || has_entry(group_kind) || (seen_->settings.manage_groups && seen_->current);
    if (record_->recovered || (may_have_group && !waiting)) DAVIT_CO_CHECK(co_await read_groups());
    co_return ok();
  }

 private:
  /// Whether it was kept from an earlier balancer, whose description it still has, and so is the
  /// user's. `holder` is null if it is on none of the Service's.
  [[nodiscard]] bool is_lent(const FloatingIpRecord& address, const SeenBalancer* holder) const {
    if (entry_of(address.id) != nullptr) return false;
    if (holder != nullptr && is_passed_on(address, *holder)) return false;
    const auto first = std::ranges::find(record_->parts, load_balancer_kind, &Entry::kind);
    auto built = first != record_->parts.end() ? first->created : std::nullopt;
    if (holder != nullptr) built = holder->created;
    if (address.created && built && *address.created < *built) return true;
    // On upstream's balancer, `loadBalancerIP` may merely pin the address that came with it.
    return (holder == nullptr || holder->share.creator) &&
           seen_->spec.address == IpAddress::parse(address.address);
  }

  [[nodiscard]] bool is_own_address(const FloatingIpRecord& address) const {
    const auto mark = mark_in_suffix(address.description);
    if (mark == who().mark) return true;
    const auto* holder = seen_->balancer_at(address.port);
    // With the Service gone, nothing says whether it was to be kept.
    if (who().name.empty() || !is_made_for_a_service(address)) return false;
    if (mark) {
      // Upstream leaves the mark on when it takes the owner off a shared balancer.
      return removing() && holder != nullptr && holder->ends_with_service() &&
             mark == mark_in_suffix(holder->description);
    }
    if (is_lent(address, holder)) return false;
    const bool kept = is_kept(address.id);
    if (holder != nullptr) {
      const bool passed_on =
          entry_of(address.id) != nullptr && !kept && !holder->share.others.empty();
      return is_made_for(address, who(), *holder) && !passed_on &&
             is_made_for_a_service(*holder, holder->share);
    }
    if (!address.port.empty() && !seen_->vacated_ports.contains(address.port)) return false;
    // It has outlived its balancer. Any one sign could also be true of another's.
    const std::array signs{kept, is_published(address.address),
                           address.description == who().address_description()};
    return std::ranges::count(signs, true) >= 2;
  }

  void keep_if_own(const FloatingIpRecord& address) {
    if (is_own_address(address) && with_id(seen_->addresses, address.id) == nullptr) {
      seen_->addresses.push_back(address);
    }
  }

  Task<void> read_addresses() {
    std::vector<SeenBalancer*> balancers;
    if (seen_->current) balancers.push_back(&*seen_->current);
    if (seen_->target) balancers.push_back(&*seen_->target);
    for (auto& spare : seen_->spares) balancers.push_back(&spare);
    for (auto* balancer : balancers) {
      DAVIT_CO_CHECK(co_await read_floating_ip(*balancer));
      if (balancer->floating_ip) keep_if_own(*balancer->floating_ip);
    }
    const bool may_be_detached = record_->recovered || has_entry(address_kind);
    if (removing()
            ? balancers.empty()
            : may_have_unrecorded(address_kind) || (seen_->addresses.empty() && may_be_detached)) {
      const auto plain = who().address_description();
      const Strings descriptions{plain, with_mark_as_suffix(plain, who().mark)};
      DAVIT_CO_TRY(const auto listed, co_await source_.list<FloatingIpRecord>(
                                          std::bind_front(&NeutronSearch::is_own_address, this),
                                          who().name.empty() ? "" : "description", descriptions));
      for (const auto& address : listed) keep_if_own(address);
    }
    co_return co_await add_recorded(seen_->addresses, address_kind, &NeutronSearch::is_own_address);
  }

  /// Upstream's name for it holds the Service's UID.
  [[nodiscard]] bool is_own_group(const Group& group) const {
    return group.owner ? group.owner == who().mark
                       : !group.name.empty() && group.name == who().group_name;
  }

  Task<void> read_groups() {
    const Strings name{who().group_name};
    DAVIT_CO_TRY(seen_->groups,
                 co_await source_.list<Group>(std::bind_front(&NeutronSearch::is_own_group, this),
                                              who().name.empty() ? "" : "name", name));
    co_return co_await add_recorded(seen_->groups, group_kind, &NeutronSearch::is_own_group);
  }

  /// Asks for each recorded one that no list has shown.
  template <class T>
  Task<void> add_recorded(std::vector<T>& parts, std::string_view kind,
                          bool (NeutronSearch::*is_ours)(const T&) const) {
    for (const auto& entry : record_->parts) {
      if (entry.kind != kind || !entry.is_kept() || with_id(parts, entry.id) != nullptr) continue;
      DAVIT_CO_TRY(auto found, co_await source_.find<T>(entry.id));
      if (found && (this->*is_ours)(*found)) {
        parts.push_back(*std::move(found));
      } else {
        seen_->not_found[entry.id] = found ? "it is no longer the Service's" : "";
      }
    }
    sort_by_preference(parts);
    co_return ok();
  }
};

}  // namespace

Task<void> read_parts(Source source, Seen& seen, const owned::Record& record, owned::Depth depth) {
  const Search search(std::move(source), seen, record, depth);
  DAVIT_CO_CHECK(co_await read_balancers(search));
  NeutronSearch others(search);
  co_return co_await others.run();
}

}  // namespace davit::openstack::balancer
