#pragma once

#include "owned.hpp"
#include "servers.hpp"

// The steps of a create, in their order.
namespace davit::openstack {

/// The first compute microversion whose create request takes tags.
inline constexpr int tags_microversion = 52;

/// What `InstanceSpec::options` adds to the requests that create a server and each of its ports.
struct CreateOptions {
  json::Object server;
  json::Object port;

  /// False if the user's own tags leave no room for it.
  bool add_tag(std::string_view tag);
};

/// What Nova's schemas allow of the name, metadata and user data. Nova itself would judge only
/// once the ports and volumes of the server had been made.
Result<void> check_nova_limits(const InstanceSpec& spec);
/// Fails for an unknown key, a bad value, or an option that compute 2.`microversion` lacks.
Result<CreateOptions> read_options(const InstanceSpec& spec, int microversion);

/// `spec` with an id for each reference, and with the project's only network if it names none.
/// Key pairs, zones and volume types go by name in OpenStack, and are only checked. An id wins over
/// a name, and a name that several bear is `Code::ambiguous`.
Task<InstanceSpec> with_ids(Client client, InstanceSpec spec);
Task<std::string> network_id_of(Client client, std::string reference);
/// The only external network, if `reference` is empty.
Task<std::string> pool_id_of(Client client, std::string reference);
/// Resolves what `attach_address` would. From here on, the references of a spec are ids.
Task<void> check_address(Client client, FloatingIpSpec spec, InstanceSpec instance);

/// Nova's `networks`, with a port for each interface. It takes them from `marked`, none of which
/// may be in use, deletes those left over, and makes the missing ones with `options` added.
Task<json::Array> ensure_ports(Client client, InstanceSpec spec, OwnerMark owner,
                               json::Object options, std::vector<MarkedPort> marked);

/// Nova's `block_device_mapping_v2`, once all can be attached. It finds the volumes by their mark,
/// deletes those left over, and makes the missing ones in Cinder: one that Nova makes has no mark.
Task<std::variant<json::Array, Pending>> ensure_volumes(Client client, InstanceSpec spec,
                                                        OwnerMark owner);
/// Whether a server has reserved or attached one of them.
Task<bool> is_any_volume_taken(Client client, InstanceSpec spec, OwnerMark owner);

}  // namespace davit::openstack
