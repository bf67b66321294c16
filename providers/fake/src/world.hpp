#pragma once

#include <algorithm>
#include <map>
#include <variant>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <davit/core/sync.hpp>
#include <davit/fake/provider.hpp>

namespace davit::fake {

inline constexpr std::string_view provider_name = "fake";

/// What exists in the fake cloud, and the way to it.
struct FakeProvider::World {
  /// Counts what has been made. A call whose search ran at one revision misses all later ones.
  using Revision = unsigned;

  struct Instance {
    InstanceStatus status;
    TimePoint visible_at;
    Revision revision = 0;
    std::vector<std::string> security_groups;
    /// The name that `create` stored beside the mark, if it did. A copy takes it along.
    std::string made_as;
  };

  struct Resource {
    OwnedResource facts;
    TimePoint visible_at;
    TimePoint ready_at;
    Revision revision = 0;
  };

  struct Group {
    SecurityGroupStatus status;
    Scope scope;
    TimePoint visible_at;
  };

  /// A load balancer or its address.
  template <class Facts>
  struct BalancerPart {
    Facts facts;
    Scope scope;
    WallTime created;
    TimePoint visible_at;
  };
  class BalancerSnapshot;

  /// Half of the latency passes before the effect and half after, so that a caller who gives up
  /// cannot know which.
  template <class Effect>
  boost::asio::awaitable<std::invoke_result_t<Effect>> serve(Operation operation,
                                                             std::string subject, Effect effect) {
    const auto fault = admit({operation, std::move(subject), clock->now()});
    const auto latency = operation == Operation::scope ? Duration::zero() : behaviour.latency;
    if (fault && fault->kind == Fault::Kind::hang) {
      const Signal never;
      DAVIT_CO_CHECK(co_await never.wait());
    }
    if (latency > Duration::zero()) DAVIT_CO_CHECK(co_await clock->sleep_for(latency / 2));
    if (fault && fault->kind == Fault::Kind::fail) co_return fail(fault->error);
    if (operation == Operation::create || operation == Operation::attach_floating_ip) {
      // Even with no latency, another call can come between the search and the change.
      co_await boost::asio::post(boost::asio::use_awaitable);
    }
    advance();
    auto result = effect();
    if (latency > Duration::zero()) DAVIT_CO_CHECK(co_await clock->sleep_for(latency / 2));
    if (fault) co_return fail(fault->error);
    co_return result;
  }
  /// Logs the call, and gives what strikes it, if anything does.
  std::optional<Fault> admit(const Call& call);

  /// Makes the changes that are due.
  void advance();
  /// The change is dropped if the instance has left its present state by then.
  void change_later(const std::string& id, Duration time, std::function<void()> change);

  [[nodiscard]] Result<void> require_same_scope(const InstanceIdentifier& id) const;
  /// By id or by kind.
  [[nodiscard]] bool is_hidden(const std::variant<std::string, ResourceKind>& key) const;
  [[nodiscard]] bool is_hidden(ResourceKind kind, const std::string& id) const {
    return is_hidden(kind) || is_hidden(id);
  }
  template <class Facts>
  [[nodiscard]] bool is_visible(const BalancerPart<Facts>& part) const {
    return !is_hidden(part.facts.id) && part.scope == scope && part.visible_at <= clock->now();
  }
  [[nodiscard]] bool is_visible(const Instance& instance) const;
  [[nodiscard]] bool is_visible(const Resource& resource) const;
  /// Each is null if the credentials cannot see it.
  Instance* visible_instance(const std::string& id);
  SecurityGroupStatus* visible_group(const std::string& id);
  Result<InstanceStatus> require_instance(const InstanceIdentifier& id);
  [[nodiscard]] std::vector<InstanceStatus> list(const InstanceFilter& filter) const;

  std::string next_address(std::string_view first_byte);
  Resource& add_resource(ResourceKind kind, std::string name, const OwnerMark& owner);
  Resource& find_or_add_part(const PartName& part, const OwnerMark& owner, Revision searched);

  LoadBalancer& add_balancer(const LoadBalancerSpec& spec, std::optional<OwnerMark> owner);
  LoadBalancerAddress& add_address(const LoadBalancer& balancer, std::optional<OwnerMark> owner);
  /// Keeps it pending for `balancer_time`. With a `fault` it then fails.
  void begin_change(LoadBalancer& balancer, std::string fault = {});
  void erase_balancer_part(const std::string& id);

  std::shared_ptr<Clock> clock;
  Behaviour behaviour;
  Scope scope{.region = "region-1", .project = "project-1"};

  /// Each by id.
  std::map<std::string, Instance> instances;
  std::map<std::string, Resource> resources;
  std::map<std::string, Group> groups;
  std::map<std::string, BalancerPart<LoadBalancer>> balancers;
  std::map<std::string, BalancerPart<LoadBalancerAddress>> balancer_addresses;
  std::vector<RouteStatus> routes;
  /// By id or by kind.
  std::map<std::variant<std::string, ResourceKind>, TimePoint> hidden_until;
  std::multimap<TimePoint, std::function<void()>> agenda;
  Revision revision = 0;
  /// How many ids or addresses of each kind have been given out.
  std::map<std::string_view, unsigned> made;

  std::vector<Call> calls;
  std::vector<Fault> faults;
  TimePoint second_ends_at = TimePoint::min();
  int calls_this_second = 0;
};

}  // namespace davit::fake
