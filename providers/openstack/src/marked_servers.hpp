#pragma once

#include "marked_ports.hpp"

namespace davit::openstack {

/// The servers that bear `owner`, whose ports are `ports`. One with no tag, such as release 0.1
/// made, is found through those, or by `name` if that is given.
Task<std::vector<ServerRecord>> list_marked_servers(Client client, OwnerMark owner,
                                                    std::vector<MarkedPort> ports,
                                                    std::string name = "");

/// Notes that the server of `owner` has its tag, or will get it. For a while, ports with no server
/// then do not make a search list the project.
void note_tagged(const Client& client, const OwnerMark& owner);

}  // namespace davit::openstack
