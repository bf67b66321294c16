#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>

#include <davit/core/clock.hpp>
#include <davit/http/message.hpp>

#include "connection.hpp"
#include "target.hpp"

namespace davit::http {

/// Idle connections by origin. They expire when the pool is next used: a timer would keep the
/// embedder's `io_context::run` from returning.
class Pool {
 public:
  Pool(std::shared_ptr<Clock> clock, std::size_t size_per_origin);

  /// The most recently used one that is still open, or null.
  std::unique_ptr<Connection> take(const Origin& origin);
  /// `last_reply` may say how long the server will keep the connection.
  void put(const Origin& origin, std::unique_ptr<Connection> connection, const Headers& last_reply);
  void clear() { idle_.clear(); }

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    TimePoint expiry;
  };

  std::shared_ptr<Clock> clock_;
  std::size_t size_per_origin_;
  /// Oldest first.
  std::map<Origin, std::deque<Idle>> idle_;
};

}  // namespace davit::http
