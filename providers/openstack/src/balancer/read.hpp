#pragma once

#include "seen.hpp"
#include "source.hpp"

// The steps of a read, in their order. Each adds to `seen`, and changes nothing in the cloud.
namespace davit::openstack::balancer {

/// Finds the Service's balancers, floating IPs and security groups, and which recorded ones are
/// missing.
Task<void> read_parts(Source source, Seen& seen, const owned::Record& record, owned::Depth depth);
/// Reads what the next step depends on. It does not ask again for members that `seen` has.
Task<void> read_details(Source source, Seen& seen);

/// The listeners and the pools.
Task<Tree> read_children(Source source, std::string balancer_id);
Task<std::vector<Port>> ports_with_group(Source source, std::string group_id);

}  // namespace davit::openstack::balancer
