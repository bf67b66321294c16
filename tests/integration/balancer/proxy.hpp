#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/http/server.hpp>
#include <davit/http/transport.hpp>
#include <davit/testing/event_loop.hpp>

namespace davit::testing {

/// Stands before the bed's services, and makes them fail as they cannot be made to themselves. It
/// rewrites the URLs in replies, so that a client that logs in through it stays with it.
class Proxy {
 public:
  struct Fault {
    enum class Kind {
      /// The request has its effect, and the connection is lost.
      lose_reply,
      /// The connection is lost, and the request has its effect only after a search whose URL has
      /// the fault's path and body has missed it.
      act_late,
      /// The load balancer that it creates shows ERROR in place of ACTIVE.
      end_in_error,
    };

    /// It strikes the first request of this method whose path and body have these parts.
    std::string method;
    std::string path;
    std::string body;
    Kind kind = Kind::lose_reply;
    /// Called once the request has had its effect, before the client hears anything.
    std::function<void()> then = [] {};
    /// Set at the same time.
    bool struck = false;
  };

  explicit Proxy(EventLoop& loop);

  /// `text`, with each URL on loopback leading through the proxy.
  [[nodiscard]] std::string redirect(std::string_view text) const;
  const Fault& inject(Fault fault);
  /// From now on, this load balancer shows ERROR in place of ACTIVE.
  void show_error(const std::string& id) { broken_.insert(id); }
  /// Those with this part, of the requests that are neither a GET nor a login. Each is a method, a
  /// path and a body.
  [[nodiscard]] std::vector<std::string> writes(std::string_view part = "") const;

 private:
  Task<http::Response> serve(http::Request request);
  Task<http::Response> forward(http::Request request, Fault* fault);
  void forward_what_was_missed(const http::Request& search);
  Fault* take_fault(const http::Request& request);
  void show_errors_in(json::Value& value) const;

  EventLoop* loop_;
  std::shared_ptr<http::Transport> transport_;
  std::list<Fault> faults_;
  std::vector<Fault*> armed_;
  std::vector<std::pair<Fault*, http::Request>> held_;
  std::set<std::string> broken_;
  std::vector<std::string> writes_;
  std::unique_ptr<http::Server> server_;
  std::vector<EventLoop::Background> tasks_;
};

}  // namespace davit::testing
