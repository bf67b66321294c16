#pragma once

#include "flags.hpp"

// Each declares a subcommand of `davit`, in the file of its name.
namespace davit::command {

void declare_agent(const Flags& davit);
void declare_chart(const Flags& davit);
void declare_demo(const Flags& davit);
void declare_doctor(const Flags& davit);
void declare_fake_openstack(const Flags& davit);
void declare_instance(const Flags& davit);
void declare_manager(const Flags& davit);
void declare_manifests(const Flags& davit);
void declare_orphans(const Flags& davit);
void declare_new_operator(const Flags& davit);
void declare_new_provider(const Flags& davit);
void declare_pools(const Flags& davit);
void declare_providers(const Flags& davit);
void declare_updates(const Flags& davit);

}  // namespace davit::command
