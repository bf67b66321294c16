#include "brokers.hpp"

#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/owner_id.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

#include "parameters.hpp"

namespace davit::service {
namespace {

Result<void> add_credentials(broker::Endpoint& endpoint, const kube::SecretObject& secret,
                             bool bearer) {
  DAVIT_TRY(const auto first, secret_value(secret, bearer ? "token" : "username"));
  std::string trimmed(text::trim(first.reveal()));
  if (trimmed.empty()) {
    return fail(Code::invalid_argument, "the {} in Secret {} is empty",
                bearer ? "token" : "username", secret.metadata.name);
  }
  if (bearer) {
    endpoint.token = Secret(std::move(trimmed));
    return ok();
  }
  endpoint.username = std::move(trimmed);
  DAVIT_TRY(endpoint.password, secret_value(secret, "password"));
  return ok();
}

std::unexpected<Error> no_such_broker(const kube::ObjectKey& key) {
  return fail(Code::not_found, "ServiceBroker {} does not exist", key.name);
}

Error about_broker(const kube::ObjectKey& key, const Error& error) {
  return error.within("ServiceBroker " + key.name);
}

}  // namespace

Duration bounded_wait(std::optional<Duration> retry_after) {
  return std::clamp(retry_after.value_or(Duration::zero()), Duration::zero(), longest_retry_after);
}

std::string describe_wait(Duration wait) {
  if (wait == Duration::zero()) return {};
  return fmt::format(" (the broker asks for a wait of {})", format_duration(wait));
}

Task<BrokerPermit> Brokers::open(kube::ObjectKey key) {
  DAVIT_CO_TRY(const auto session, session_for(key));
  auto turn = co_await with_deadline(*client_.context().clock, options_.request_timeout,
                                     session->turns.acquire());
  if (!turn && turn.error().code == Code::deadline_exceeded) {
    turn.error().message = fmt::format("ServiceBroker {} has been busy with other calls for {}",
                                       key.name, format_duration(options_.request_timeout));
  }
  if (!turn) co_return fail(turn.error());
  auto client = co_await client_for(session);
  if (!client) co_return fail(about_broker(key, client.error()));
  co_return BrokerPermit{.broker = *std::move(client), .turn = *std::move(turn)};
}

Task<std::shared_ptr<const broker::Catalog>> Brokers::catalog(kube::ObjectKey key,
                                                              Duration max_age) {
  DAVIT_CO_TRY(const auto session, session_for(key));
  const auto is_fresh = [&] {
    const auto& last = session->catalog;
    const auto limit =
        last ? max_age : std::max(options_.retry_period, bounded_wait(last.error().retry_after));
    return session->catalog_time && client_.context().clock->now() - *session->catalog_time < limit;
  };
  if (is_fresh()) co_return session->catalog;
  DAVIT_CO_TRY(const auto lock, co_await session->catalog_lock.acquire());
  if (is_fresh()) co_return session->catalog;

  const auto client = co_await client_for(session);
  if (!client) co_return fail(about_broker(key, client.error()));
  auto catalog = co_await (*client)->catalog();
  if (catalog) {
    session->catalog = std::make_shared<const broker::Catalog>(*std::move(catalog));
  } else if (catalog.error().code == Code::cancelled) {
    co_return fail(catalog.error());
  } else {
    auto error = about_broker(key, catalog.error().within("get the catalog"));
    error.message += describe_wait(bounded_wait(error.retry_after));
    session->catalog = fail(std::move(error));
  }
  session->catalog_time = client_.context().clock->now();
  co_return session->catalog;
}

Task<void> Brokers::hold(kube::ObjectKey key) {
  const auto object = cache_->find(key);
  if (!object) co_return no_such_broker(key);
  const runtime::Modifier<ServiceBroker> change = [](ServiceBroker& broker) {
    return runtime::add_finalizer(broker.metadata, finalizer);
  };
  DAVIT_CO_CHECK(co_await runtime::retry_on_conflict(client_, *object, kube::Part::main, change));
  if (object->spec.auth.secret_name.empty()) co_return ok();
  const auto held = co_await set_secret_finalizer(key, object->spec.auth.secret_name, true);
  if (!held) co_return fail(about_broker(key, held.error()));
  co_return ok();
}

Task<Semaphore::Permit> Brokers::lock_users(kube::ObjectKey key) {
  DAVIT_CO_TRY(const auto session, session_for(key));
  co_return co_await session->users_lock.acquire();
}

Task<void> Brokers::set_secret_finalizer(kube::ObjectKey key, std::string name, bool held) {
  // One for each broker, since several may share a Secret.
  const auto ours = "davit.dev/broker-" + runtime::digest_of(key.name);
  const runtime::Modifier<kube::SecretObject> change = [&](kube::SecretObject& secret) {
    if (held) return runtime::add_finalizer(secret.metadata, ours);
    runtime::remove_finalizer(secret.metadata, ours);
    return ok();
  };
  DAVIT_CO_TRY(const auto secret, co_await read_secret(client_, key.ns, name));
  DAVIT_CO_CHECK(co_await runtime::retry_on_conflict(client_, secret, kube::Part::main, change));
  co_return ok();
}

Result<std::shared_ptr<Brokers::Session>> Brokers::session_for(const kube::ObjectKey& key) {
  const auto object = cache_->find(key);
  if (!object) return no_such_broker(key);
  auto& session = sessions_[key];
  if (!session || session->object->metadata.uid != object->metadata.uid ||
      session->object->metadata.generation != object->metadata.generation) {
    session = std::make_shared<Session>(
        Session{.object = object,
                .turns = Semaphore(std::max<std::size_t>(options_.max_concurrent_calls, 1))});
  }
  return session;
}

Task<std::shared_ptr<broker::Broker>> Brokers::client_for(std::shared_ptr<Session> session) {
  const auto& spec = session->object->spec;
  auto ca_bundle = text::base64_decode(spec.ca_bundle);
  if (!ca_bundle) co_return fail(Code::invalid_argument, "caBundle must be PEM in base64");
  broker::Endpoint endpoint{
      .url = spec.url,
      .tls = {.ca_bundle = *std::move(ca_bundle), .skip_verification = spec.skip_verification},
      .proxy = options_.proxy,
      .request_timeout = options_.request_timeout};
  if (!spec.auth.secret_name.empty()) {
    DAVIT_CO_TRY(const auto secret, co_await read_secret(client_, session->object->metadata.ns,
                                                         spec.auth.secret_name));
    DAVIT_CO_CHECK(
        add_credentials(endpoint, secret, spec.auth.type == ServiceBroker::Auth::Type::bearer));
  }
  if (!session->client || session->endpoint != endpoint) {
    DAVIT_CO_TRY(session->client, options_.connect ? options_.connect(endpoint)
                                                   : broker::connect(client_.context(), endpoint));
    session->endpoint = std::move(endpoint);
  }
  co_return session->client;
}

}  // namespace davit::service
