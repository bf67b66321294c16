#pragma once

#include <string>

#include <davit/kube/client.hpp>

namespace davit::runtime {

/// For an object that is being deleted: the name of the CRD whose deletion may have caused that,
/// or empty if there is none. A CRD is marked before its objects are, so read the object first.
Task<std::string> find_deleted_definition(kube::Client client, kube::Resource resource,
                                          kube::ObjectMeta metadata);

}  // namespace davit::runtime
