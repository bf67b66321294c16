// A service broker's replies.
#include <davit/broker/connect.hpp>

#include "reply_script.hpp"
#include "targets.hpp"

namespace davit::fuzz {
namespace {

const http::Response& last_reply(const Conversation& talk) {
  return talk.server()->exchanges().back().response;
}

/// `done` and `also_done` are the statuses that may complete the call.
bool check_broker_reply(const Conversation& talk, const Result<broker::Reply>& reply, int done,
                        int also_done) {
  if (!reply) return false;
  const int status = last_reply(talk).status;
  if (const auto* failure = std::get_if<broker::Failure>(&*reply)) {
    talk.require_no_credential(failure->words);
    talk.require_no_credential(failure->error.message);
    const bool only_reads = talk.server()->exchanges().back().request.starts_with("GET");
    require(only_reads || failure->aftermath != broker::Aftermath::nothing ||
                (status >= 300 && status < 500),
            "only a rejection is sure to have had no effect");
    return false;
  }
  const auto body = json::Document::parse(last_reply(talk).body);
  require(body && body->root().is_object(), "a broken body is a failure");
  require(std::holds_alternative<broker::Done>(*reply) ? status == done || status == also_done
                                                       : status == 202,
          "only its own statuses complete or begin an operation");
  return true;
}

bool check_progress(const Conversation& talk, const Result<broker::Progress>& progress) {
  using enum broker::Progress::State;
  if (!progress) return false;
  talk.require_no_credential(progress->words);
  talk.require_no_credential(progress->summary);
  const int status = last_reply(talk).status;
  require(progress->state != succeeded || status == 200, "only a 200 tells of success");
  require(
      progress->state != gone || (status == 410 && json::Document::parse(last_reply(talk).body)),
      "only the broker's own 410 says that a resource is gone");
  return progress->state != unknown;
}

bool check_catalog(const Result<broker::Catalog>& catalog) {
  if (!catalog) return false;
  for (const auto& service : catalog->services) {
    const auto found = catalog->service_named(service.name);
    require(found ? *found == service : found.error().code == Code::ambiguous,
            "a name finds its own service or is ambiguous");
    for (const auto& plan : service.plans) {
      require(!plan.id.empty() && plan.maximum_polling_duration.value_or(Duration(1)).count() > 0,
              "a plan has an id, and no limit that is past from the start");
    }
    require(!service.plan_named("").has_value(), "no plan is nameless");
  }
  return true;
}

}  // namespace

bool fuzz_broker(std::string_view input) {
  Conversation talk(input);
  const broker::Endpoint endpoint{.url = "https://broker.test",
                                  .token = Secret(std::string(client_token))};
  const auto client = broker::connect(talk.context(), endpoint, talk.factory()).value();
  const broker::Subject subject{
      .instance_id = "i", .binding_id = "b", .service_id = "s", .plan_id = "p"};
  const auto check = [&](Task<broker::Reply> call, int done, int also_done) {
    return check_broker_reply(talk, talk.run(std::move(call)), done, also_done);
  };
  const auto operation = talk.server()->operation();
  if (operation == "catalog") return check_catalog(talk.run(client->catalog()));
  if (operation == "provision") return check(client->provision({.subject = subject}), 200, 201);
  if (operation == "bind") return check(client->bind({.subject = subject}), 200, 201);
  if (operation == "update") return check(client->update({.subject = subject}), 200, 200);
  if (operation == "deprovision") return check(client->deprovision(subject), 200, 410);
  if (operation == "unbind") return check(client->unbind(subject), 200, 410);
  if (operation == "fetch") return check(client->fetch_binding(subject), 200, 200);
  return check_progress(talk, talk.run(client->last_operation(subject, "7")));
}

}  // namespace davit::fuzz
