#include "loopback.hpp"

#include <boost/asio/use_awaitable.hpp>
#include <sys/socket.h>

#include "dial.hpp"

namespace davit::http {
namespace {

Task<void> relay(Connection& from, Connection& to) {
  while (true) {
    DAVIT_CO_TRY(const bool more, co_await from.receive());
    if (!more) co_return ok();
    DAVIT_CO_CHECK(co_await to.write(from.input()));
    from.consume(from.input().size());
  }
}

Task<void> accept_tls(RawServer& server, const ServerTls& tls, Connection& client) {
  DAVIT_CO_TRY(auto channel, tls.open(client.descriptor()));
  const auto* ssl = channel.ssl.get();
  DAVIT_CO_CHECK(co_await client.start_tls(std::move(channel)));
  const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  server.server_name = name != nullptr ? name : "";
  server.resumed_sessions += SSL_session_reused(ssl);
  co_return ok();
}

Task<void> take_turns(Context context, RawServer& server, Connection& client) {
  using Then = RawServer::Then;
  if (server.tls) DAVIT_CO_CHECK(co_await accept_tls(server, *server.tls, client));
  while (true) {
    DAVIT_CO_TRY(const bool more, co_await client.receive());
    if (!more) co_return ok();
    server.requests.emplace_back(client.input());
    client.consume(client.input().size());
    if (server.turns.empty()) continue;
    const auto turn = std::move(server.turns.front());
    server.turns.pop_front();
    DAVIT_CO_CHECK(co_await client.write(turn.bytes));
    if (turn.then == Then::cut_without_tls_notice) ::shutdown(client.descriptor(), SHUT_WR);
    if (turn.then == Then::tunnel) {
      DAVIT_CO_TRY(const auto far, co_await dial(context, server.tunnel_end));
      co_return co_await run_first(relay(client, *far), relay(*far, client));
    }
    if (turn.then != Then::stay) co_return ok();
  }
}

Task<void> serve_raw_client(Context context, RawServer& server, Tcp::socket socket) {
  Connection client(std::move(socket));
  server.latest = &client;
  ++server.accepted;
  std::ignore = co_await take_turns(context, server, client);
  if (server.latest == &client) server.latest = nullptr;
  ++server.ended;
  co_return ok();
}

Task<void> accept_raw(Context context, RawServer& server, Tcp::acceptor& door, TaskGroup& group) {
  while (true) {
    Tcp::socket socket(context.executor);
    co_await door.async_accept(socket, boost::asio::use_awaitable);
    group.add(serve_raw_client(context, server, std::move(socket)));
  }
}

Task<void> run_raw(Context context, RawServer& server, Tcp::acceptor door) {
  TaskGroup group;
  co_return co_await group.run(accept_raw(context, server, door, group));
}

Task<Response> echo_request(Request request) {
  co_return Response{.body = fmt::format("{} {} {}", request.method, request.url, request.body)};
}

}  // namespace

Loopback::Loopback() {
  context.clock = time.context().clock;
  use({});
}

RawServer& Loopback::raw_server(std::deque<RawServer::Turn> turns) {
  auto& server = raw_servers_.emplace_back();
  Tcp::acceptor door(context.executor, {boost::asio::ip::address_v4::loopback(), 0});
  server.turns = std::move(turns);
  server.url = fmt::format("http://127.0.0.1:{}", door.local_endpoint().port());
  tasks.push_back(loop.start(run_raw(context, server, std::move(door))));
  return server;
}

std::string Loopback::serve(ServerOptions options, Server::Handler handler) {
  if (!handler) handler = echo_request;
  const auto server = Server::listen(context, std::move(options), std::move(handler)).value();
  tasks.push_back(loop.start(server->run()));
  return server->url();
}

std::unique_ptr<Connection> Loopback::connect(const std::string& url) {
  return loop.run(dial(context, Target::parse(url).value().origin)).value();
}

std::string Loopback::converse(Connection& connection, const std::string& bytes) {
  EXPECT_THAT(loop.run(connection.write(bytes)), IsOk());
  while (loop.run(with_deadline(loop.clock(), 30s, connection.receive())).value()) {
  }
  return std::string(connection.input());
}

void Loopback::use(TransportOptions options) {
  transport = make_transport(context, std::move(options)).value();
}

void Loopback::await(const std::function<bool()>& condition) {
  EXPECT_TRUE(loop.run_until(condition, 30s));
}

void Loopback::pass(Duration span) {
  std::ignore = loop.run_until([] { return false; }, 0s);
  time.run_for(span);
}

}  // namespace davit::http
