#pragma once

#include <cstddef>
#include <memory>

#include "keystone.hpp"
#include "store.hpp"

namespace davit::testing::fake_openstack {

struct Answer {
  Response response;
  std::size_t listed_servers = 0;
};

/// The services behind one address, with no network before them.
struct Api {
  Answer serve(const http::Request& request);

  Store store;
  Keystone keystone;
};

}  // namespace davit::testing::fake_openstack
