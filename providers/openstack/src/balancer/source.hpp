#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>

#include "../ports.hpp"
#include "wire.hpp"

namespace davit::openstack::balancer {

template <class T>
struct SharedList {
  std::optional<std::vector<T>> items;
  Semaphore lock{1};
};

/// Whole collections, which reads that come together share. Each is fetched when first asked for.
struct SharedLists {
  /// No list is older than this.
  TimePoint began;
  std::tuple<SharedList<Balancer>, SharedList<Listener>, SharedList<Pool>, SharedList<Monitor>,
             SharedList<FloatingIpRecord>, SharedList<Group>, SharedList<Port>, SharedList<Subnet>,
             SharedList<ExternalNetwork>>
      lists;
};

/// Reads resources from shared lists if it has them, and otherwise by requests of its own.
class Source {
 public:
  explicit Source(Client client, std::shared_ptr<SharedLists> shared = nullptr)
      : client_(std::move(client)), shared_(std::move(shared)) {}

  [[nodiscard]] const Client& client() const { return client_; }

  /// Those whose `field` is one of `values`, and perhaps others: a service may ignore a filter.
  /// Octavia takes only one value. With no `field`, all.
  template <class T>
  [[nodiscard]] Task<std::vector<T>> list(std::function<bool(const T&)> keep,
                                          std::string field = "", Strings values = {}) const {
    std::vector<T> items;
    if (shared_) {
      auto& list = std::get<SharedList<T>>(shared_->lists);
      DAVIT_CO_TRY(const auto turn, co_await list.lock.acquire());
      if (!list.items) {
        DAVIT_CO_TRY(list.items, co_await Source(client_).list<T>(nullptr));
      }
      std::ranges::copy_if(*list.items, std::back_inserter(items), keep);
      co_return items;
    }
    const ItemVisitor visit = [&](json::View view) {
      auto item = T::read(view);
      if (!keep || keep(item)) items.push_back(std::move(item));
    };
    auto call = collection<T>();
    if (is_private<T>) call.query.emplace_back("project_id", client_.scope().project);
    DAVIT_CO_CHECK(co_await visit_all(std::move(call), field, std::move(values), visit));
    co_return items;
  }

  /// Empty only after a not-found for this very id. Another project's is `Code::permission_denied`.
  template <class T>
  [[nodiscard]] Task<std::optional<T>> find(std::string id) const {
    if (shared_) {
      DAVIT_CO_TRY(auto listed, co_await list<T>([&](const T& item) { return item.id == id; }));
      if (!listed.empty()) co_return std::move(listed.front());
    }
    auto call = collection<T>();
    const auto key = call.item_key();
    DAVIT_CO_TRY(const auto reply, co_await fetch_one(std::move(call), id, is_private<T>));
    if (!reply) co_return std::nullopt;
    co_return T::read(reply->root()[key]);
  }

  /// Octavia has no list of them across pools.
  [[nodiscard]] Task<std::vector<Member>> members_of(std::string pool_id) const;

 private:
  /// Networks, and so ports, may be another project's.
  template <class T>
  static constexpr bool is_private =
      !std::is_same_v<T, Port> && !std::is_same_v<T, Subnet> && !std::is_same_v<T, ExternalNetwork>;

  template <class T>
  static Call collection() {
    if (std::is_same_v<T, Balancer>) return octavia("GET", {"loadbalancers"});
    if (std::is_same_v<T, Listener>) return octavia("GET", {"listeners"});
    if (std::is_same_v<T, Pool>) return octavia("GET", {"pools"});
    if (std::is_same_v<T, Monitor>) return octavia("GET", {"healthmonitors"});
    if (std::is_same_v<T, FloatingIpRecord>) return neutron({"floatingips"});
    if (std::is_same_v<T, Group>) return neutron({"security-groups"});
    if (std::is_same_v<T, Port>) return neutron({"ports"}, Port::fields());
    if (std::is_same_v<T, Subnet>) return neutron({"subnets"});
    return neutron({"networks"}, {{"router:external", "true"}});
  }

  [[nodiscard]] Task<void> visit_all(Call call, std::string field, Strings values,
                                     ItemVisitor visit) const;
  [[nodiscard]] Task<std::optional<json::Document>> fetch_one(Call call, std::string id,
                                                              bool only_own) const;

  Client client_;
  std::shared_ptr<SharedLists> shared_;
};

}  // namespace davit::openstack::balancer
