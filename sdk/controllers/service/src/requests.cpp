#include "requests.hpp"

namespace davit::service {
namespace {

json::Object context_of(const Request& request) {
  json::Object context{{"platform", "kubernetes"},
                       {"namespace", request.metadata.ns},
                       {"clusterid", request.options.cluster_id}};
  if (!request.managed.traits().is_binding) context["instance_name"] = request.metadata.name;
  return context;
}

Task<broker::Reply> already_done() { co_return broker::Done(); }

// What the user has not changed is left out, as the specification asks.
Task<broker::Reply> send_update(broker::Broker& broker, const Request& request) {
  const auto& record = request.record;
  broker::Change change{.subject = request.managed.subject(), .context = context_of(request)};
  if (record.uncertain || record.attempted.plan.id != record.applied.plan.id) {
    change.new_plan_id = record.attempted.plan.id;
  }
  if (record.uncertain || !record.attempted.same_parameters(record.applied)) {
    change.parameters = request.parameters->values;
  }
  // The plan was only renamed. An update of nothing but the context needs the broker's consent.
  if (change.new_plan_id.empty() && !change.parameters) return already_done();
  return broker.update(std::move(change));
}

}  // namespace

Task<broker::Reply> Request::send(broker::Broker& broker, Work work) const {
  switch (work) {
    case Work::create:
      return managed.create(broker, {.subject = managed.subject(),
                                     .parameters = parameters->values,
                                     .context = context_of(*this),
                                     .organization = options.cluster_id,
                                     .space = metadata.ns});
    case Work::update:
      return send_update(broker, *this);
    case Work::remove:
    case Work::mitigate:
      return managed.remove(broker);
  }
  std::unreachable();
}

broker::Reply reply_or_failure(const Result<broker::Reply>& reply) {
  if (reply) return *reply;
  const bool sent = may_have_taken_effect(reply.error().code);
  return broker::Failure{.error = reply.error(),
                         .aftermath = sent ? broker::Aftermath::orphan : broker::Aftermath::nothing,
                         .may_be_running = sent};
}

}  // namespace davit::service
