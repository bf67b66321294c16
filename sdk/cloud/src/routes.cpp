#include <ostream>

#include <davit/cloud/routes.hpp>

namespace davit {

bool Route::fulfils(const Route& wanted) const {
  if (destination != wanted.destination) return false;
  if (address) return address == wanted.address;
  return instance && wanted.instance && instance->names_same_instance(*wanted.instance);
}

std::string to_string(const Route& route) {
  auto text = route.destination.to_string();
  if (route.address) return text + " via " + route.address->to_string();
  return route.instance ? text + " via " + route.instance->id : text;
}

std::ostream& operator<<(std::ostream& out, const Route& route) { return out << to_string(route); }

std::ostream& operator<<(std::ostream& out, const RouteStatus& status) {
  return out << status.route << (status.blocked ? " (blocked)" : "");
}

}  // namespace davit
