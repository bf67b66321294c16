#pragma once

#include <cstddef>
#include <list>
#include <memory>

#include <davit/core/sync.hpp>

namespace davit::http {

/// Bounds a server's connections. A new client takes the place of the one that has kept the server
/// waiting longest, so idle and slow clients cannot lock others out.
class ClientSlots : public std::enable_shared_from_this<ClientSlots> {
  struct Client {
    int socket = -1;
    bool in_handler = false;
  };

 public:
  /// One connection's place. It must end no later than its socket closes.
  class Slot {
   public:
    Slot(ClientSlots& slots, int socket);
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot();

    /// Between these two calls the client waits for us, and keeps its place.
    void begin_handling();
    void end_handling();
    /// From now on a new client may be given this place at once.
    void replied();

   private:
    std::shared_ptr<ClientSlots> slots_;
    std::list<Client>::iterator client_;
  };

  explicit ClientSlots(std::size_t most) : most_(most) {}

  /// Shuts a connection down if every place is taken, and waits for it to end.
  Task<std::unique_ptr<Slot>> admit(int socket);

 private:
  std::size_t most_;
  /// By the time of their last request, or else of their arrival.
  std::list<Client> clients_;
  Signal changed_;
};

}  // namespace davit::http
