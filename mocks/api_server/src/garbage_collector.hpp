#pragma once

#include "storage.hpp"

namespace davit::testing::api {

/// Deletes each object whose owners have all been deleted. One that has another owner only loses
/// its references to those that are gone.
void collect_garbage(Storage& storage);

}  // namespace davit::testing::api
