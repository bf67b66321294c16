#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <davit/http/server.hpp>
#include <davit/http/transport.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "connection.hpp"
#include "server_tls.hpp"

namespace davit::http {

using namespace std::chrono_literals;
using testing::FailsWith;
using ::testing::HasSubstr;
using testing::IsOk;
using testing::IsOkAnd;
using ::testing::Not;
using ::testing::StartsWith;

MATCHER_P2(Replies, status, body, "") {
  return arg.has_value() && arg->status == status && arg->body == body;
}

/// A server that writes whatever bytes it is told to.
struct RawServer {
  enum class Then { stay, close, cut_without_tls_notice, tunnel };
  struct Turn {
    std::string bytes;
    Then then = Then::stay;
  };

  /// One for each request. Without one, a request is never answered.
  std::deque<Turn> turns;
  std::shared_ptr<const ServerTls> tls;
  /// Where `Then::tunnel` leads.
  Origin tunnel_end;

  std::string url;
  std::vector<std::string> requests;
  int accepted = 0;
  int ended = 0;
  /// The last connection, while it is open.
  Connection* latest = nullptr;
  std::string server_name;
  int resumed_sessions = 0;
};

inline constexpr const char* hello_reply = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";

/// Real sockets on a clock that moves only by `pass`.
class Loopback : public ::testing::Test {
 protected:
  /// A task in the background, with its result once it has ended.
  template <class T>
  using Pending = std::shared_ptr<std::optional<Result<T>>>;

  Loopback();

  RawServer& raw_server(std::deque<RawServer::Turn> turns);
  /// Gives its URL. Without a handler it answers "METHOD url body".
  std::string serve(ServerOptions options = {}, Server::Handler handler = nullptr);
  std::unique_ptr<Connection> connect(const std::string& url);
  /// Writes `bytes`, and gives all that comes until the peer closes.
  std::string converse(Connection& connection, const std::string& bytes);

  void use(TransportOptions options);
  Result<Response> send(Request request) { return loop.run(transport->send(std::move(request))); }
  Result<Response> get(std::string url) { return send({.url = std::move(url)}); }

  template <class T>
  Pending<T> begin(Task<T> task) {
    auto pending = std::make_shared<std::optional<Result<T>>>();
    tasks.push_back(loop.start(davit::detail::store_result(std::move(task), *pending)));
    results_.push_back(pending);
    return pending;
  }

  template <class T>
  Result<T> finish(const Pending<T>& pending) {
    await([&] { return pending->has_value(); });
    return std::move(*pending).value_or(fail(Code::internal, "still running"));
  }

  void await(const std::function<bool()>& condition);
  /// Runs what is ready, and then moves the clock.
  void pass(Duration span);

  testing::Simulation time;
  testing::RealTimeLoop loop;
  Context context = loop.context();
  std::shared_ptr<Transport> transport;

 private:
  std::vector<std::shared_ptr<void>> results_;
  std::deque<RawServer> raw_servers_;

 protected:
  /// Last, since they use all of the above.
  std::vector<testing::EventLoop::Background> tasks;
};

}  // namespace davit::http
