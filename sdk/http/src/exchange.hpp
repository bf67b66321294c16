#pragma once

#include <memory>
#include <optional>
#include <string>

#include <davit/http/transport.hpp>

#include "message_reader.hpp"
#include "pool.hpp"
#include "proxy.hpp"
#include "tls.hpp"

namespace davit::http {

/// What a transport's exchanges share. They keep it alive, so they may outlast the transport.
struct Network {
  Context context;
  ClientTls tls;
  ProxyOptions proxy;
  Pool pool;
  bool refuse_link_local = false;
};

/// One request, through its redirects, to the end of its reply. Its tasks borrow it and have no
/// deadline of their own.
class Exchange {
 public:
  Exchange(std::shared_ptr<Network> network, Request request);

  /// Sends the request, and reads the head of the final reply.
  Task<void> start();
  /// `start`, and then the whole body.
  Task<void> run();
  Task<std::string> read_some();

  /// Only after `start` has succeeded.
  [[nodiscard]] Incoming& reply() { return reader_->message(); }
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const Context& context() const { return network_->context; }

  /// Names the request, and takes back `Code::unreachable` if an earlier attempt was sent.
  [[nodiscard]] Error explain(Error error) const;
  /// Gives the connection to the pool if the reply was read to its end.
  void release();

 private:
  Task<void> deliver();
  Task<void> connect();
  Task<void> pass_proxy(ProxyTarget proxy);
  Task<void> open_tunnel(ProxyTarget proxy);
  Task<void> shake_hands(Origin peer);
  Task<void> write_and_read_head();
  [[nodiscard]] std::string request_head() const;
  [[nodiscard]] std::optional<std::string> redirect();

  std::shared_ptr<Network> network_;
  Request request_;
  Target target_;
  std::optional<ProxyTarget> proxy_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<MessageReader> reader_;
  /// What a deadline would interrupt.
  std::string_view activity_;
  bool sent_ = false;
  bool reusable_ = false;
};

}  // namespace davit::http
