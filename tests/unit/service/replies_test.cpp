#include <array>

#include <davit/broker/connect.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::broker {
namespace {

/// For the statuses up to `last`: the meaning of a proper body, and of one that is no broker's.
struct StatusRow {
  int last;
  std::string_view proper;
  std::string_view foreign;
};

std::string meaning_of(const Reply& reply) {
  if (std::holds_alternative<Done>(reply)) return "done";
  if (std::holds_alternative<Accepted>(reply)) return "accepted";
  constexpr std::array names{"rejected", "unknown", "orphan"};
  const auto& failure = std::get<Failure>(reply);
  return names.at(static_cast<std::size_t>(failure.aftermath)) +
         std::string(failure.repeatable ? "" : " for good");
}

std::string meaning_of(const Progress& progress) {
  constexpr std::array names{"in progress", "succeeded", "failed", "gone", "not found", "unknown"};
  return names.at(static_cast<std::size_t>(progress.state));
}

struct OneAnswer final : http::Transport {
  Task<http::Response> send(http::Request /*request*/) override { co_return response; }

  http::Response response;
};

class Replies : public ::testing::Test {
 protected:
  template <class Call>
  std::string answer(const Call& call, int status, const std::string& body) {
    transport->response = {.status = status, .body = body};
    const auto result = sim.run(call(*client));
    if constexpr (requires { meaning_of(*result); }) {
      return result ? meaning_of(*result) : result.error().message;
    } else {
      return result ? "done" : "error";
    }
  }

  template <class Call>
  void expect_table(const Call& call, const std::string& body, const std::vector<StatusRow>& rows) {
    int status = 200;
    for (const auto& row : rows) {
      for (; status <= row.last; ++status) {
        EXPECT_EQ(answer(call, status, body), row.proper) << status;
        EXPECT_EQ(answer(call, status, "<html>a proxy</html>"), row.foreign) << status;
      }
    }
    EXPECT_EQ(status, 600);
  }

  testing::Simulation sim;
  std::shared_ptr<OneAnswer> transport = std::make_shared<OneAnswer>();
  std::shared_ptr<Broker> client =
      connect(sim.context(), {.url = "https://b.test"},
              [this](const Context& /*context*/, const http::TransportOptions& /*options*/)
                  -> Result<std::shared_ptr<http::Transport>> { return transport; })
          .value();
  Subject instance{.instance_id = "i", .service_id = "s", .plan_id = "p"};
  Subject binding{.instance_id = "i", .binding_id = "b", .service_id = "s", .plan_id = "p"};
};

TEST_F(Replies, OfAProvisionAndABind) {
  const std::vector<StatusRow> rows{
      {200, "done", "unknown"},      {201, "done", "orphan"},
      {202, "accepted", "orphan"},   {299, "orphan", "orphan"},
      {399, "unknown", "unknown"},   {400, "rejected for good", "rejected"},
      {408, "rejected", "rejected"}, {409, "unknown", "unknown"},
      {499, "rejected", "rejected"}, {599, "orphan", "orphan"}};
  const auto provision = [&](Broker& broker) { return broker.provision({.subject = instance}); };
  const auto bind = [&](Broker& broker) { return broker.bind({.subject = binding}); };
  expect_table(provision, "{}", rows);
  expect_table(bind, "{}", rows);
  EXPECT_EQ(answer(provision, 422, R"({"error": "ConcurrencyError"})"), "unknown");
  EXPECT_EQ(answer(provision, 202, R"({"operation": 7})"), "orphan");
  EXPECT_EQ(answer(bind, 201, R"({"credentials": "text"})"), "orphan");
}

TEST_F(Replies, OfAnUpdate) {
  const auto update = [&](Broker& broker) { return broker.update({.subject = instance}); };
  expect_table(update, "{}",
               {{200, "done", "unknown"},
                {201, "unknown", "unknown"},
                {202, "accepted", "unknown"},
                {399, "unknown", "unknown"},
                {400, "rejected for good", "rejected"},
                {499, "rejected", "rejected"},
                {599, "unknown", "unknown"}});
  EXPECT_EQ(answer(update, 422, R"({"update_repeatable": false})"), "rejected for good");
}

TEST_F(Replies, OfADeprovisionAndAnUnbind) {
  const std::vector<StatusRow> rows{
      {200, "done", "unknown"},      {201, "orphan", "orphan"},
      {202, "accepted", "orphan"},   {299, "orphan", "orphan"},
      {399, "unknown", "unknown"},   {400, "rejected for good", "rejected"},
      {409, "rejected", "rejected"}, {410, "done", "rejected"},
      {499, "rejected", "rejected"}, {599, "orphan", "orphan"}};
  const auto deprovision = [&](Broker& broker) { return broker.deprovision(instance); };
  expect_table(deprovision, "{}", rows);
  expect_table([&](Broker& broker) { return broker.unbind(binding); }, "{}", rows);
  EXPECT_EQ(answer(deprovision, 410, R"({"description": "no such instance"})"), "done");
  for (const auto* empty : {"", "\r\n"}) EXPECT_EQ(answer(deprovision, 410, empty), "done");
  EXPECT_EQ(answer(deprovision, 404, ""), "rejected");
  for (const auto* foreign : {"Gone", "null", "[]", R"({"message": "This API is retired"})"}) {
    EXPECT_EQ(answer(deprovision, 410, foreign), "rejected") << foreign;
  }
}

TEST_F(Replies, OfAPoll) {
  for (const auto& subject : {instance, binding}) {
    const auto poll = [&](Broker& broker) { return broker.last_operation(subject, "op"); };
    expect_table(poll, R"({"state": "succeeded"})",
                 {{200, "succeeded", "unknown"},
                  {403, "unknown", "unknown"},
                  {404, "not found", "unknown"},
                  {409, "unknown", "unknown"},
                  {410, "gone", "unknown"},
                  {599, "unknown", "unknown"}});
    EXPECT_EQ(answer(poll, 200, R"({"state": "in progress"})"), "in progress");
    EXPECT_EQ(answer(poll, 200, R"({"state": "failed"})"), "failed");
    EXPECT_EQ(answer(poll, 200, R"({"state": "finished"})"), "unknown");
    EXPECT_EQ(answer(poll, 200, "{}"), "unknown");
    EXPECT_EQ(answer(poll, 410, ""), "gone");
  }
}

TEST_F(Replies, OfAFetchAndACatalog) {
  expect_table([&](Broker& broker) { return broker.fetch_binding(binding); }, "{}",
               {{200, "done", "rejected"},
                {399, "rejected", "rejected"},
                {400, "rejected for good", "rejected"},
                {599, "rejected", "rejected"}});
  expect_table([](Broker& broker) { return broker.catalog(); }, R"({"services": []})",
               {{200, "done", "error"}, {599, "error", "error"}});
}

}  // namespace
}  // namespace davit::broker
