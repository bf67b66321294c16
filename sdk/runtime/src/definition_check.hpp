#pragma once

#include <string>

#include <davit/kube/client.hpp>

namespace davit::runtime {

/// For an object that is being deleted: which CRD, its own or an owner's, may have taken it along.
/// Empty if none. A CRD is marked before its objects are, so read the object first.
Task<std::string> find_deleted_definition(kube::Client client, kube::Resource resource,
                                          kube::ObjectMeta metadata);

}  // namespace davit::runtime
