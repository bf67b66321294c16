#include <algorithm>

#include <davit/cloud/blocking_provider.hpp>
#include <davit/cloud/cloud.hpp>
#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/paged_lookup.hpp>
#include <davit/cloud/routes.hpp>
#include <davit/cloud/security_group.hpp>

#include "batcher.hpp"
#include "owned/memory.hpp"

namespace davit {
namespace {

using detail::Batcher;
using detail::SharedCaller;

/// Puts what was being done in front of an error, and the whole wait behind one that ends a wait.
void describe_failure(const ProviderCaller& caller, const std::string& operation, TimePoint began,
                      Error& error) {
  if (!operation.empty()) error = error.within(operation);
  const auto waited =
      std::chrono::floor<std::chrono::seconds>(caller.context().clock->now() - began);
  if ((error.code == Code::cancelled && waited > Duration::zero()) ||
      (is_transient(error.code) && waited > caller.options().request_timeout)) {
    error.message += fmt::format(" (waited {} in all)", format_duration(waited));
  }
}

/// Every waiting lookup holds a frame of this, so it only awaits.
template <class T>
Task<T> described(SharedCaller caller, std::string operation, Task<T> task) {
  const auto began = caller->context().clock->now();
  auto result = co_await std::move(task);
  if (!result) describe_failure(*caller, operation, began, result.error());
  co_return result;
}

std::string about(std::string_view verb, const InstanceIdentifier& id) {
  return fmt::format("{} instance '{}'", verb, id.id);
}

/// Only the provider can judge any other location, and a batch does not ask it to.
bool answers_for(const InstanceStatus& found, const InstanceIdentifier& id) {
  return found.identifier().names_same_instance(id) &&
         (id.location.empty() || id.location == found.identifier().location ||
          id.location == found.scope().region);
}

Task<Lookup> find_in_turn(SharedCaller caller, std::shared_ptr<Batcher> batcher,
                          InstanceIdentifier id) {
  DAVIT_CO_TRY(const auto foreign, detail::check_provider(*caller, id));
  if (foreign) co_return *foreign;
  const auto queued_at = caller->context().clock->now();
  DAVIT_CO_TRY(auto turn, co_await batcher->await_turn(Batcher::By::id, id.id));
  if (turn.matches && !turn.matches->empty() && answers_for(turn.matches->front(), id)) {
    co_return turn.matches->front();
  }
  co_return co_await batcher->find_singly(std::move(id), std::move(turn.permit), queued_at);
}

Task<std::optional<InstanceStatus>> find_name_alone(const SharedCaller& caller,
                                                    const std::string& name) {
  const InstanceFilter filter{.name = name};
  DAVIT_CO_TRY(auto candidates, co_await detail::list_matching(caller, filter));
  co_return detail::choose_by_name(name, std::move(candidates));
}

/// Thousands may wait here at once, so what only a single lookup needs is in a frame of its own.
Task<std::optional<InstanceStatus>> find_name_in_turn(SharedCaller caller,
                                                      std::shared_ptr<Batcher> batcher,
                                                      std::string name) {
  if (name.empty()) co_return fail(Code::invalid_argument, "the name is empty");
  const auto queued_at = caller->context().clock->now();
  auto turn = co_await batcher->await_turn(Batcher::By::name, name);
  if (!turn) co_return fail(turn.error());
  if (auto& matches = turn->matches) co_return detail::choose_by_name(name, *std::move(matches));
  DAVIT_CO_CHECK(caller->check_answering(queued_at));
  co_return co_await find_name_alone(caller, name);
}

/// So that `create` makes another for the mark, with no wait for its absence to be believed.
Task<void> destroy_and_note(SharedCaller caller, std::shared_ptr<owned::Memories> memories,
                            InstanceIdentifier id) {
  DAVIT_CO_CHECK(co_await detail::destroy_instance(caller, id));
  if (!memories->by_mark.empty()) memories->destroyed.insert(id.id);
  co_return ok();
}

Task<std::vector<OwnedResource>> list_marked(SharedCaller caller, OwnerFilter filter) {
  DAVIT_CO_TRY(auto resources, co_await detail::list_parts(caller, filter));
  const InstanceFilter by_mark{.owner = OwnerMark{filter.cluster, filter.owner}};
  DAVIT_CO_TRY(const auto instances, co_await detail::list_matching(caller, by_mark));
  for (const auto& instance : instances) {
    const auto& fields = instance.fields();
    if (!fields.owner || !fields.owner->validate()) continue;
    resources.push_back({.kind = ResourceKind::instance,
                         .id = fields.identifier.id,
                         .name = fields.name,
                         .owner = *fields.owner,
                         .scope = instance.scope(),
                         .created = fields.created,
                         .may_be_copy = fields.may_be_copy});
  }
  const auto order = [](const OwnedResource& one) { return std::tie(one.kind, one.id); };
  std::ranges::sort(resources, {}, order);
  resources.erase(std::ranges::unique(resources, {}, order).begin(), resources.end());
  co_return resources;
}

Task<void> remove_marked(Cloud cloud, OwnedResource resource) {
  const auto& caller = cloud.caller();
  DAVIT_CO_CHECK(resource.owner.validate());
  DAVIT_CO_CHECK(co_await detail::require_scope(caller, resource.scope));
  if (resource.kind != ResourceKind::instance) {
    co_return co_await caller->call("remove_owned", CallKind::changing,
                                    &OwnedResources::remove_owned, resource);
  }
  const InstanceIdentifier id{
      .provider = caller->provider_name(), .id = resource.id, .scope = resource.scope};
  DAVIT_CO_TRY(const auto lookup, co_await detail::find_alone(caller, id));
  if (std::holds_alternative<Absent>(lookup)) co_return ok();
  const auto* instance = std::get_if<InstanceStatus>(&lookup);
  if (instance == nullptr) co_return fail(Code::not_mine, "{}", std::get<NotMine>(lookup).reason);
  if (instance->fields().owner != resource.owner) {
    co_return fail(Code::not_mine, "it does not bear the owner mark {}/{}, so it is left alone",
                   resource.owner.cluster, resource.owner.owner);
  }
  co_return co_await cloud.destroy(instance->identifier());
}

Task<void> set_power(SharedCaller caller, std::string_view operation,
                     Task<void> (PowerControl::*method)(InstanceIdentifier),
                     InstanceIdentifier id) {
  DAVIT_CO_CHECK(co_await detail::require_same_scope(caller, id));
  co_return co_await caller->call(operation, CallKind::changing, method, id);
}

Task<void> ask_for_network(SharedCaller caller, std::string network) {
  if (network.empty()) co_return fail(Code::invalid_argument, "the name is empty");
  co_return co_await caller->call("check_network", CallKind::reading, &NetworkLookup::check_network,
                                  network);
}

Task<void> resolve_references(SharedCaller caller, InstanceSpec spec,
                              std::optional<FloatingIpSpec> floating_ip) {
  DAVIT_CO_CHECK(detail::check_supported(*caller, spec, floating_ip));
  if (caller->offers<SpecCheck>()) {
    co_return co_await caller->call("check_spec", CallKind::reading, &SpecCheck::check_spec, spec,
                                    floating_ip);
  }
  for (const auto& port : spec.interfaces) {
    if (port.network.empty() || !caller->offers<NetworkLookup>()) continue;
    DAVIT_CO_CHECK(co_await ask_for_network(caller, port.network));
  }
  co_return ok();
}

Task<std::vector<Finding>> gather_findings(SharedCaller caller) {
  if (caller->offers<Diagnostics>()) {
    co_return co_await caller->call("diagnose", CallKind::reading, &Diagnostics::diagnose);
  }
  DAVIT_CO_TRY(const auto scope, co_await detail::current_scope(caller));
  const InstanceFilter all;
  const auto listed = co_await detail::list_matching(caller, all);
  co_return std::vector<Finding>{{.subject = "region", .detail = scope.region},
                                 {.subject = "project", .detail = scope.project},
                                 {.subject = "list instances",
                                  .detail = listed ? "allowed" : listed.error().message,
                                  .problem = !listed}};
}

}  // namespace

struct Cloud::Impl {
  SharedCaller caller;
  std::shared_ptr<Batcher> batcher;
  std::shared_ptr<Batcher> poll_batcher;
  owned::Memories memories;
};

Cloud::Cloud(Context context, std::shared_ptr<Provider> provider, CloudOptions options)
    : impl_(std::make_shared<Impl>()) {
  impl_->caller =
      std::make_shared<ProviderCaller>(std::move(context), std::move(provider), options);
  const auto calls = options.max_concurrent_calls;
  impl_->batcher = std::make_shared<Batcher>(impl_->caller, CallKind::reading, calls);
  impl_->poll_batcher = std::make_shared<Batcher>(impl_->caller, CallKind::polling, calls * 3 / 4);
}

Cloud::Cloud(const Context& context, std::shared_ptr<BlockingProvider> provider,
             CloudOptions options)
    : Cloud(context, std::make_shared<ThreadedProvider>(context, std::move(provider)), options) {}

const std::shared_ptr<ProviderCaller>& Cloud::caller() const { return impl_->caller; }

owned::Memories& Cloud::memories() const { return impl_->memories; }

std::string Cloud::provider_name() const { return impl_->caller->provider_name(); }

bool Cloud::supports(SpecField field) const {
  return impl_->caller->provider().supported_fields().contains(field);
}

bool Cloud::has(Capability capability) const {
  bool offered = false;
  for_each_capability([&]<class Interface>(Capability name) {
    if (name == capability) offered = impl_->caller->offers<Interface>();
  });
  return offered;
}

AddressPreference Cloud::address_preference() const {
  return impl_->caller->provider().address_preference();
}

Task<Scope> Cloud::scope() const {
  return described(impl_->caller, "", detail::current_scope(impl_->caller));
}

Result<InstanceIdentifier> Cloud::read_provider_id(std::string_view text) const {
  try {
    DAVIT_TRY(auto id, impl_->caller->provider().read_provider_id(text));
    if (id.id.empty()) return fail(Code::invalid_argument, "providerID '{}' has no id", text);
    if (id.provider_id() != text) id.custom_provider_id = text;
    return id;
  } catch (const std::exception& error) {
    return fail(Code::invalid_argument, "providerID '{}' cannot be read: {}", text, error.what());
  }
}

Task<Lookup> Cloud::find(InstanceIdentifier id) const {
  auto operation = about("look up", id);
  return described(impl_->caller, std::move(operation),
                   find_in_turn(impl_->caller, impl_->batcher, std::move(id)));
}

Task<Lookup> Cloud::poll(InstanceIdentifier id) const {
  auto operation = about("look up", id);
  return described(impl_->caller, std::move(operation),
                   find_in_turn(impl_->caller, impl_->poll_batcher, std::move(id)));
}

Task<Lookup> Cloud::find_directly(InstanceIdentifier id) const {
  auto operation = about("look up", id);
  return described(impl_->caller, std::move(operation),
                   detail::find_alone(impl_->caller, std::move(id), CallKind::polling));
}

Task<std::optional<InstanceStatus>> Cloud::find_by_name(std::string name) const {
  auto operation = fmt::format("look up instance '{}'", name);
  return described(impl_->caller, std::move(operation),
                   find_name_in_turn(impl_->caller, impl_->batcher, std::move(name)));
}

Task<std::vector<InstanceStatus>> Cloud::list(InstanceFilter filter) const {
  return described(impl_->caller, "list instances",
                   detail::list_matching(impl_->caller, std::move(filter)));
}

Task<void> Cloud::destroy(InstanceIdentifier id) const {
  auto operation = about("delete", id);
  return described(impl_->caller, std::move(operation),
                   destroy_and_note(impl_->caller, {impl_, &impl_->memories}, std::move(id)));
}

Task<std::vector<OwnedResource>> Cloud::list_owned(OwnerFilter filter) const {
  return described(impl_->caller, "list marked resources",
                   list_marked(impl_->caller, std::move(filter)));
}

Task<void> Cloud::remove_owned(OwnedResource resource) const {
  auto operation = fmt::format("delete {} '{}'", to_string(resource.kind), resource.id);
  return described(impl_->caller, std::move(operation), remove_marked(*this, std::move(resource)));
}

Task<void> Cloud::start(InstanceIdentifier id) const {
  auto operation = about("start", id);
  return described(impl_->caller, std::move(operation),
                   set_power(impl_->caller, "start", &PowerControl::start, std::move(id)));
}

Task<void> Cloud::stop(InstanceIdentifier id) const {
  auto operation = about("stop", id);
  return described(impl_->caller, std::move(operation),
                   set_power(impl_->caller, "stop", &PowerControl::stop, std::move(id)));
}

Task<void> Cloud::check_network(std::string network) const {
  auto operation = fmt::format("look up network '{}'", network);
  return described(impl_->caller, std::move(operation),
                   ask_for_network(impl_->caller, std::move(network)));
}

Task<void> Cloud::check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip) const {
  return resolve_references(impl_->caller, std::move(spec), std::move(floating_ip));
}

Task<std::vector<Finding>> Cloud::diagnose() const { return gather_findings(impl_->caller); }

}  // namespace davit
