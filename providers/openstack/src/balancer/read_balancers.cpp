#include <set>

#include <davit/core/text.hpp>

#include "memory.hpp"
#include "read.hpp"
#include "search.hpp"

namespace davit::openstack::balancer {
namespace {

class BalancerSearch : Search {
 public:
  explicit BalancerSearch(Search search) : Search(std::move(search)) {}

  Task<void> run() {
    DAVIT_CO_CHECK(co_await fetch_balancers());
    DAVIT_CO_CHECK(co_await follow_earlier_mark());
    DAVIT_CO_CHECK(co_await sort_balancers());
    co_return co_await note_missing_balancers();
  }

 private:
  Task<void> search_by_name(std::string name) {
    const auto has_name = [&](const Balancer& one) { return name.empty() || one.name == name; };
    DAVIT_CO_TRY(const auto listed,
                 co_await source_.list<Balancer>(has_name, name.empty() ? "" : "name", {name}));
    for (const auto& balancer : listed) balancers_.emplace(balancer.id, balancer);
    co_return ok();
  }

  Task<void> fetch_balancer(std::string id) {
    if (id.empty() || balancers_.contains(id) || missing_.contains(id)) co_return ok();
    auto found = co_await source_.find<Balancer>(id);
    // An annotation that names another project's must not hold up a removal.
    if (!found && found.error().code == Code::permission_denied && removing() && !is_kept(id)) {
      co_return ok();
    }
    DAVIT_CO_TRY(auto balancer, std::move(found));
    if (balancer) {
      balancers_.emplace(id, *std::move(balancer));
    } else {
      missing_.insert(id);
    }
    co_return ok();
  }

  Task<void> fetch_balancers() {
    const auto* kept = record_->find(load_balancer_kind);
    // The search stands in for the lookup, and also shows a duplicate that has come late.
    const bool search =
        (!removing() && kept != nullptr && !kept->name.empty() && kept->name == who().name) ||
        (depth_ != owned::Depth::lookup && may_have_unrecorded(load_balancer_kind));
    if (search) DAVIT_CO_CHECK(co_await search_by_name(who().name));
    for (const auto& entry : record_->parts) {
      if (entry.kind != load_balancer_kind || entry.id.empty()) continue;
      // A removed one counts for as long as its deletion takes. The search shows one of our name.
      const bool removed = entry.state == Entry::State::removed;
      if (!removed || (kept == nullptr && !(search && entry.name == who().name))) {
        DAVIT_CO_CHECK(co_await fetch_balancer(entry.id));
      } else if (kept == nullptr && !balancers_.contains(entry.id)) {
        missing_.insert(entry.id);
      }
    }
    DAVIT_CO_CHECK(co_await fetch_balancer(seen_->settings.balancer_id));
    const bool any = std::ranges::any_of(balancers_, [&](const auto& one) {
      return share_in(one.second, who(), is_kept(one.first)).joined;
    });
    if (!search && (!any || (kept != nullptr && missing_.contains(kept->id)))) {
      DAVIT_CO_CHECK(co_await search_by_name(who().name));
    }
    if (!any && record_->recovered && !who().old_name.empty()) {
      DAVIT_CO_CHECK(co_await search_by_name(who().old_name));
    }
    co_return ok();
  }

  Task<bool> has_published_address(SeenBalancer& balancer) {
    DAVIT_CO_CHECK(co_await read_floating_ip(balancer));
    co_return (balancer.floating_ip && is_published(balancer.floating_ip->address)) ||
        (balancer.address && is_published(balancer.address->to_string()));
  }

  /// Names are not unique, and another cluster may have ours.
  Task<bool> may_take_by_name(SeenBalancer& balancer) {
    if (!record_->recovered || balancer.is_deleting() || !seen_->settings.balancer_id.empty()) {
      co_return false;
    }
    const auto is_address = [](const auto& text) { return IpAddress::parse(text).has_value(); };
    if (balancer.name == who().old_name ||
        std::ranges::none_of(seen_->spec.published, is_address)) {
      co_return true;
    }
    co_return co_await has_published_address(balancer);
  }

  /// Only the record can vouch for a balancer whose floating IP has just been deleted.
  Task<bool> has_served(SeenBalancer& balancer) {
    if (seen_->spec.published.empty()) co_return false;
    DAVIT_CO_TRY(const bool published, co_await has_published_address(balancer));
    co_return published || (entry_of(balancer.id) != nullptr && !balancer.floating_ip &&
                            (removing() || seen_->settings.internal));
  }

  /// The Service may have been on this balancer when the cluster had another name.
  Task<void> follow_renaming(SeenBalancer& balancer) {
    auto earlier = who();
    earlier.name = earlier_name_on(balancer, who());
    if (earlier.name.empty() || balancer.share.joined) co_return ok();
    DAVIT_CO_TRY(const bool served, co_await has_served(balancer));
    if (!served) co_return ok();
    balancer.share = share_in(balancer, earlier, false);
    seen_->needs_mark = balancer.share.joined;
    co_return ok();
  }

  /// A Service that was restored keeps its old mark in its record, and may lose that record later.
  Task<void> follow_earlier_mark() {
    std::optional<OwnerMark> earlier;
    for (const auto& [id, fetched] : balancers_) {
      SeenBalancer balancer{fetched, share_in(fetched, who(), is_kept(id))};
      if (balancer.share.marked) co_return ok();
      const auto claim = balancer.share.foreign;
      if (!claim) continue;
      // With the same owner, it is this cluster under an earlier id.
      if (claim->mark.cluster != who().mark.cluster && claim->mark.owner != who().mark.owner)
        continue;
      DAVIT_CO_TRY(const bool served, co_await has_served(balancer));
      if (served) earlier = claim->mark;
    }
    if (earlier) seen_->who.mark = *earlier;
    co_return ok();
  }

  /// Somebody may have replaced the balancer's tags, and the Service's listeners must still go.
  Task<void> find_own_listeners(SeenBalancer& balancer) {
    auto& share = balancer.share;
    if (share.joined || share.foreign || balancer.is_broken() || balancer.listener_count == 0) {
      co_return ok();
    }
    DAVIT_CO_TRY(const auto tree, co_await read_children(source_, balancer.id));
    share.joined = std::ranges::any_of(
        tree.listeners, [&](const Listener& listener) { return has(listener.tags, share.name); });
    co_return ok();
  }

  Task<void> sort_balancers() {
    const auto& named_id = seen_->settings.balancer_id;
    std::vector<SeenBalancer> own;
    Strings by_name;
    for (const auto& [id, fetched] : balancers_) {
      SeenBalancer balancer{fetched, share_in(fetched, who(), is_kept(id))};
      if (id == named_id) DAVIT_CO_CHECK(co_await follow_renaming(balancer));
      // A second one that joins the record would count as a duplicate.
      const auto* kept = record_->find(load_balancer_kind);
      const bool is_second = kept != nullptr && kept->id != id && balancers_.contains(kept->id);
      bool ours = balancer.share.marked || entry_of(id) != nullptr ||
                  (id == named_id && !is_second && !balancer.is_deleting());
      if (ours && removing()) DAVIT_CO_CHECK(co_await find_own_listeners(balancer));
      if (!ours && balancer.share.joined) {
        DAVIT_CO_TRY(ours, co_await may_take_by_name(balancer));
        if (ours) by_name.push_back(id);
      }
      if (ours && balancer.share.joined) {
        own.push_back(std::move(balancer));
      } else if (id == named_id && !removing() && !balancer.is_deleting()) {
        seen_->target = std::move(balancer);
      }
    }
    if (own.size() > by_name.size()) {
      std::erase_if(own, [&](const SeenBalancer& one) { return has(by_name, one.id); });
    } else if (by_name.size() > 1) {
      co_return fail(Code::ambiguous,
                     "load balancers {} have the Service's name; set {} to its own",
                     text::join(by_name, " and "), annotation("load-balancer-id"));
    }
    sort_by_preference(own);
    for (auto& balancer : own) {
      const bool usable =
          entry_of(balancer.id) != nullptr ? is_kept(balancer.id) : !balancer.is_deleting();
      if (removing()) DAVIT_CO_CHECK(co_await count_others(balancer));
      if (!removing() && !seen_->current && usable) {
        seen_->current = std::move(balancer);
      } else {
        seen_->spares.push_back(std::move(balancer));
      }
    }
    if (seen_->current && seen_->wants_to_move()) {
      DAVIT_CO_CHECK(co_await count_others(*seen_->current));
    }
    co_return removing() ? ok() : check_annotation();
  }

  /// For a balancer that is about to be left, since the last to leave deletes it.
  Task<void> count_others(SeenBalancer& balancer) {
    auto& share = balancer.share;
    if (balancer.is_broken()) {
      // It takes no tag off, so it goes once all of its Services are leaving.
      const auto& client = source_.client();
      auto& memory = Memory::of(client);
      memory.service(record_->mark, client.clock().now()).leaving = {balancer.id, share.name};
      for (const auto& name : memory.leaving(balancer.id)) std::erase(share.others, name);
      co_return ok();
    }
    if (!balancer.ends_with_service() || balancer.is_deleting() ||
        balancer.listener_count <= (share.owner ? seen_->spec.ports.size() : 0)) {
      co_return ok();
    }
    // Somebody may have replaced its tags.
    DAVIT_CO_TRY(const auto tree, co_await read_children(source_, balancer.id));
    for (const auto& listener : tree.listeners) {
      if (is_own(listener, share)) continue;
      if (!share.owner || std::ranges::any_of(listener.tags, names_a_service)) {
        share.others.push_back("listener " + listener.id);
      }
    }
    co_return ok();
  }

  /// The annotation may name a balancer that has ended, until the next one's id is written.
  Result<void> check_annotation() {
    const auto& id = seen_->settings.balancer_id;
    const auto found = balancers_.find(id);
    const bool ended = found != balancers_.end() ? found->second.is_deleting() : !id.empty();
    if (!ended || entry_of(id) != nullptr) return ok();
    auto words = fmt::format("annotation {}: load balancer {} does not exist, or is being deleted",
                             annotation("load-balancer-id"), id);
    // A manifest that was exported names the balancer of the Service that it came from.
    const bool is_left_over =
        seen_->spec.published.empty() &&
        (record_->recovered || seen_->spec.options.contains(annotation("load-balancer-address")) ||
         (found != balancers_.end() && found->second.name == who().name));
    if (!seen_->current && !is_left_over && !has_entry(load_balancer_kind)) {
      return fail(Code::not_found, "{}; remove the annotation to get a new one", words);
    }
    seen_->warnings.emplace_back(setting_ignored, std::move(words));
    return ok();
  }

  Task<void> note_missing_balancers() {
    const auto own = seen_->balancers();
    for (const auto& entry : record_->parts) {
      if (entry.kind != load_balancer_kind ||
          std::ranges::count(own, entry.id, &Balancer::id) > 0) {
        continue;
      }
      if (balancers_.contains(entry.id) && entry.is_kept()) {
        seen_->not_found[entry.id] = "the Service is not on it";
      }
      if (!missing_.contains(entry.id)) continue;
      bool proven = entry.state == Entry::State::removed || entry.state == Entry::State::lost;
      if (entry.is_kept()) seen_->not_found[entry.id] = "";
      if (entry.handle.empty()) continue;
      if (entry.is_kept()) {
        DAVIT_CO_TRY(const auto port, co_await source_.find<Port>(entry.handle));
        if (!port) seen_->not_found[entry.id] = "its port is gone too";
        proven = proven || !port;
      }
      seen_->vacated_ports[entry.handle] = proven;
    }
    co_return ok();
  }

  std::map<std::string, Balancer> balancers_;
  std::set<std::string> missing_;
};

}  // namespace

Task<void> read_balancers(Search search) {
  BalancerSearch balancers(std::move(search));
  co_return co_await balancers.run();
}

}  // namespace davit::openstack::balancer
