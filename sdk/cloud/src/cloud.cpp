#include <davit/cloud/cloud.hpp>

#include "batcher.hpp"
#include "creation.hpp"
#include "removal.hpp"

namespace davit {
namespace {

using detail::Batcher;
using detail::CallKind;
using detail::SharedGate;

/// Puts what was being done in front of an error, and the whole wait behind one that ends a wait.
template <class T>
Task<T> described(SharedGate gate, std::string operation, Task<T> task) {
  const auto began = gate->context().clock->now();
  auto result = co_await std::move(task);
  if (result) co_return result;
  auto error = operation.empty() ? result.error() : result.error().within(operation);
  const auto waited =
      std::chrono::floor<std::chrono::seconds>(gate->context().clock->now() - began);
  if ((error.code == Code::cancelled && waited > Duration::zero()) ||
      (is_transient(error.code) && waited > gate->options().request_timeout)) {
    error.message += fmt::format(" (waited {} in all)", format_duration(waited));
  }
  co_return fail(std::move(error));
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

Task<Lookup> find_in_turn(SharedGate gate, std::shared_ptr<Batcher> batcher,
                          InstanceIdentifier id) {
  DAVIT_CO_TRY(const auto foreign, detail::screen(*gate, id));
  if (foreign) co_return *foreign;
  const auto queued_at = gate->context().clock->now();
  DAVIT_CO_TRY(auto turn, co_await batcher->await_turn(Batcher::By::id, id.id));
  if (turn.matches && !turn.matches->empty() && answers_for(turn.matches->front(), id)) {
    co_return turn.matches->front();
  }
  co_return co_await batcher->find_singly(std::move(id), std::move(turn.permit), queued_at);
}

Task<std::optional<InstanceStatus>> find_name_alone(const SharedGate& gate,
                                                    const std::string& name) {
  const InstanceFilter filter{.name = name};
  DAVIT_CO_TRY(auto candidates, co_await detail::list_matching(gate, filter));
  co_return detail::choose_by_name(name, std::move(candidates));
}

/// Thousands may wait here at once, so what only a single lookup needs is in a frame of its own.
Task<std::optional<InstanceStatus>> find_name_in_turn(SharedGate gate,
                                                      std::shared_ptr<Batcher> batcher,
                                                      std::string name) {
  if (name.empty()) co_return fail(Code::invalid_argument, "the name is empty");
  const auto queued_at = gate->context().clock->now();
  auto turn = co_await batcher->await_turn(Batcher::By::name, name);
  if (!turn) co_return fail(turn.error());
  if (auto& matches = turn->matches) co_return detail::choose_by_name(name, *std::move(matches));
  DAVIT_CO_CHECK(gate->check_answering(queued_at));
  co_return co_await find_name_alone(gate, name);
}

Task<void> set_power(SharedGate gate, std::string_view operation,
                     Task<void> (PowerControl::*method)(InstanceIdentifier),
                     InstanceIdentifier id) {
  DAVIT_CO_CHECK(co_await detail::require_reach(gate, id));
  co_return co_await gate->call(operation, CallKind::changing, method, id);
}

Task<void> ask_for_network(SharedGate gate, std::string network) {
  if (network.empty()) co_return fail(Code::invalid_argument, "the name is empty");
  co_return co_await gate->call("check_network", CallKind::reading, &NetworkLookup::check_network,
                                network);
}

Task<std::vector<Finding>> gather_findings(SharedGate gate) {
  if (gate->offers<Diagnostics>()) {
    co_return co_await gate->call("diagnose", CallKind::reading, &Diagnostics::diagnose);
  }
  DAVIT_CO_TRY(const auto scope, co_await detail::current_scope(gate));
  const InstanceFilter all;
  const auto listed = co_await detail::list_matching(gate, all);
  co_return std::vector<Finding>{{.subject = "region", .detail = scope.region},
                                 {.subject = "project", .detail = scope.project},
                                 {.subject = "list instances",
                                  .detail = listed ? "allowed" : listed.error().message,
                                  .problem = !listed}};
}

}  // namespace

struct Cloud::Impl {
  SharedGate gate;
  std::shared_ptr<Batcher> batcher;
  std::shared_ptr<Batcher> poll_batcher;
};

Cloud::Cloud(Context context, std::shared_ptr<Provider> provider, CloudOptions options)
    : impl_(std::make_shared<Impl>()) {
  impl_->gate = std::make_shared<detail::Gate>(std::move(context), std::move(provider), options);
  const auto calls = options.max_concurrent_calls;
  impl_->batcher = std::make_shared<Batcher>(impl_->gate, CallKind::reading, calls);
  impl_->poll_batcher = std::make_shared<Batcher>(impl_->gate, CallKind::polling, calls * 3 / 4);
}

std::string Cloud::provider_name() const { return impl_->gate->provider_name(); }

bool Cloud::supports(SpecField field) const {
  return impl_->gate->provider().supported_fields().contains(field);
}

bool Cloud::has(Capability capability) const {
  const auto& gate = *impl_->gate;
  switch (capability) {
    case Capability::power_control:
      return gate.offers<PowerControl>();
    case Capability::batch_lookup:
      return gate.offers<BatchLookup>();
    case Capability::floating_ips:
      return gate.offers<FloatingIps>();
    case Capability::owned_resources:
      return gate.offers<OwnedResources>();
    case Capability::diagnostics:
      return gate.offers<Diagnostics>();
    case Capability::network_lookup:
      return gate.offers<NetworkLookup>();
  }
  return false;
}

AddressPreference Cloud::address_preference() const {
  return impl_->gate->provider().address_preference();
}

Task<Scope> Cloud::scope() const {
  return described(impl_->gate, "", detail::current_scope(impl_->gate));
}

Result<InstanceIdentifier> Cloud::read_provider_id(std::string_view text) const {
  try {
    DAVIT_TRY(auto id, impl_->gate->provider().read_provider_id(text));
    if (id.id.empty()) return fail(Code::invalid_argument, "providerID '{}' has no id", text);
    if (id.provider_id() != text) id.custom_provider_id = text;
    return id;
  } catch (const std::exception& error) {
    return fail(Code::invalid_argument, "providerID '{}' cannot be read: {}", text, error.what());
  }
}

Task<Lookup> Cloud::find(InstanceIdentifier id) const {
  auto operation = about("look up", id);
  return described(impl_->gate, std::move(operation),
                   find_in_turn(impl_->gate, impl_->batcher, std::move(id)));
}

Task<Lookup> Cloud::poll(InstanceIdentifier id) const {
  auto operation = about("look up", id);
  return described(impl_->gate, std::move(operation),
                   find_in_turn(impl_->gate, impl_->poll_batcher, std::move(id)));
}

Task<Lookup> Cloud::find_directly(InstanceIdentifier id) const {
  auto operation = about("look up", id);
  return described(impl_->gate, std::move(operation),
                   detail::find_alone(impl_->gate, std::move(id), CallKind::polling));
}

Task<std::optional<InstanceStatus>> Cloud::find_by_name(std::string name) const {
  auto operation = fmt::format("look up instance '{}'", name);
  return described(impl_->gate, std::move(operation),
                   find_name_in_turn(impl_->gate, impl_->batcher, std::move(name)));
}

Task<std::vector<InstanceStatus>> Cloud::list(InstanceFilter filter) const {
  return described(impl_->gate, "list instances",
                   detail::list_matching(impl_->gate, std::move(filter)));
}

Task<Creation> Cloud::create(InstanceSpec spec, Ownership ownership) const {
  auto operation = fmt::format("create instance '{}'", spec.name);
  return described(impl_->gate, std::move(operation),
                   detail::advance_creation(impl_->gate, std::move(spec), std::move(ownership)));
}

Task<Attachment> Cloud::attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                           Ownership ownership) const {
  auto operation = about("attach a floating IP to", id);
  return described(impl_->gate, std::move(operation),
                   detail::advance_attachment(impl_->gate, std::move(id), std::move(spec),
                                              std::move(ownership)));
}

Duration Cloud::time_to_settle(const Ownership& ownership) const {
  return detail::time_to_settle(*impl_->gate, ownership);
}

Task<void> Cloud::destroy(InstanceIdentifier id) const {
  auto operation = about("delete", id);
  return described(impl_->gate, std::move(operation),
                   detail::destroy_instance(impl_->gate, std::move(id)));
}

Task<Removal> Cloud::remove_all_owned(Ownership ownership,
                                      std::optional<InstanceIdentifier> instance) const {
  auto operation = instance ? about("delete", *instance) : "delete marked resources";
  return described(impl_->gate, std::move(operation),
                   detail::advance_removal(impl_->gate, std::move(ownership), std::move(instance)));
}

Task<std::vector<OwnedResource>> Cloud::list_owned(OwnerFilter filter) const {
  return described(impl_->gate, "list marked resources",
                   detail::list_marked(impl_->gate, std::move(filter)));
}

Task<void> Cloud::remove_owned(OwnedResource resource) const {
  auto operation = fmt::format("delete {} '{}'", to_string(resource.kind), resource.id);
  return described(impl_->gate, std::move(operation),
                   detail::remove_marked(impl_->gate, std::move(resource)));
}

Task<void> Cloud::start(InstanceIdentifier id) const {
  auto operation = about("start", id);
  return described(impl_->gate, std::move(operation),
                   set_power(impl_->gate, "start", &PowerControl::start, std::move(id)));
}

Task<void> Cloud::stop(InstanceIdentifier id) const {
  auto operation = about("stop", id);
  return described(impl_->gate, std::move(operation),
                   set_power(impl_->gate, "stop", &PowerControl::stop, std::move(id)));
}

Task<void> Cloud::check_network(std::string network) const {
  auto operation = fmt::format("look up network '{}'", network);
  return described(impl_->gate, std::move(operation),
                   ask_for_network(impl_->gate, std::move(network)));
}

Task<std::vector<Finding>> Cloud::diagnose() const { return gather_findings(impl_->gate); }

}  // namespace davit
