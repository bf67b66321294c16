#pragma once

#include <string_view>

#include <davit/kit/rest.hpp>

#include "service.hpp"

namespace davit::openstack {

using kit::Refusal;

/// For `RestOptions::read_refusal`. The code is never `Code::not_found`: only the caller knows
/// whether a 404 is about its subject.
void read_refusal(Service service, Refusal& refusal, json::View body, const http::Headers& headers);

/// Whether its words, which may be in any language, hold `identifier` as a whole word.
bool mentions(const Refusal& refusal, std::string_view identifier);

}  // namespace davit::openstack
