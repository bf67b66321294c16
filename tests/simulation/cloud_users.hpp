#pragma once

#include <string>

#include "world.hpp"

// What befalls the cloud in every scenario, behind Davit's back.
namespace davit::simulation {

/// Starts the faults. Draws how slow the cloud is, and when it denies what it holds or throttles.
void begin_storm(World& world, Duration length);

std::string add_instance(World& world, const std::string& name);
void set_power(World& world, const std::string& id, bool on);
void lose_instance(World& world, const std::string& id);
/// Copies the instance or one of its volumes, mark and all. An empty `name` keeps the original's.
void copy_marked(World& world, const std::string& instance, const std::string& name);
/// Deletes each copy of an instance that `complaint` names.
void delete_copies_named_in(World& world, std::string_view complaint);

}  // namespace davit::simulation
