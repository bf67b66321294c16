#pragma once

#include <memory>
#include <vector>

#include <davit/cloud/capabilities.hpp>

#include "session.hpp"

namespace davit::openstack {

/// A failed login is a finding too, and then the last.
Task<std::vector<Finding>> diagnose_session(std::shared_ptr<Session> session);

}  // namespace davit::openstack
