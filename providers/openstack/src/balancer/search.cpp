#include "search.hpp"

namespace davit::openstack::balancer {

bool Search::is_kept(const std::string& id) const {
  const auto* entry = entry_of(id);
  return entry != nullptr && entry->is_kept();
}

bool Search::has_entry(std::string_view kind) const {
  return std::ranges::any_of(record_->parts, [&](const Entry& entry) {
    return entry.kind == kind && entry.state != Entry::State::removed;
  });
}

bool Search::may_have_unrecorded(std::string_view kind) const {
  // A request that was answered may have been resent. Neutron refuses a second address for a port.
  const bool can_be_repeated = kind != address_kind;
  return std::ranges::any_of(record_->parts, [&](const Entry& entry) {
    const auto& attempts = entry.attempts;
    return entry.kind == kind &&
           (entry.state == Entry::State::duplicate ||
            (attempts && (can_be_repeated || attempts->unsettled || attempts->doubted)));
  });
}

bool Search::is_published(const std::string& address) const {
  return std::ranges::any_of(seen_->spec.published, [&](const std::string& published) {
    return published == address || published.starts_with(address + ".");
  });
}

Task<void> Search::read_floating_ip(SeenBalancer& balancer) const {
  const auto& port = balancer.port_id;
  if (port.empty() || balancer.is_v6() || std::exchange(balancer.port_is_read, true))
    co_return ok();
  const auto is_on_port = [&](const FloatingIpRecord& one) { return one.port == port; };
  DAVIT_CO_TRY(const auto listed,
               co_await source_.list<FloatingIpRecord>(is_on_port, "port_id", {port}));
  if (!listed.empty()) balancer.floating_ip = listed.front();
  co_return ok();
}

}  // namespace davit::openstack::balancer
