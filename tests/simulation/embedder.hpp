#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <davit/cloud/instance_driver.hpp>

#include "link.hpp"

// A program with no Kubernetes, which owns one instance through the engine.
namespace davit::simulation {

/// Its database: one row, which a write replaces only if it has not changed since it was read.
struct Store {
  /// JSON. Empty once the removal is done.
  std::string record;
  bool wanted = true;
  std::uint64_t version = 0;
  TimePoint record_written;
};

struct Embedder {
  Store store;
  InstanceRequest request;
  /// Hears how each call of the engine ended, and the id of the record's instance.
  std::function<void(const Store& read, const Result<owned::Progress>&, const std::string& id)>
      on_result;
};

/// One process of it. It runs until it is cancelled.
Task<void> run_embedder(std::shared_ptr<Link> link, Embedder& embedder);

}  // namespace davit::simulation
