#include "client_slots.hpp"

#include <algorithm>

#include <sys/socket.h>

namespace davit::http {

ClientSlots::Slot::Slot(ClientSlots& slots, int socket)
    : slots_(slots.shared_from_this()),
      client_(slots.clients_.insert(slots.clients_.end(), {.socket = socket})) {}

ClientSlots::Slot::~Slot() {
  slots_->clients_.erase(client_);
  slots_->changed_.notify_all();
}

void ClientSlots::Slot::begin_handling() { client_->in_handler = true; }

void ClientSlots::Slot::end_handling() {
  client_->in_handler = false;
  slots_->clients_.splice(slots_->clients_.end(), slots_->clients_, client_);
}

void ClientSlots::Slot::replied() { slots_->changed_.notify_all(); }

Task<std::unique_ptr<ClientSlots::Slot>> ClientSlots::admit(int socket) {
  while (clients_.size() >= most_) {
    const auto oldest = std::ranges::find(clients_, false, &Client::in_handler);
    if (oldest != clients_.end()) ::shutdown(oldest->socket, SHUT_RDWR);
    DAVIT_CO_CHECK(co_await changed_.wait());
  }
  co_return std::make_unique<Slot>(*this, socket);
}

}  // namespace davit::http
