#pragma once

#include <ostream>

#include <davit/cloud/blocking_cloud.hpp>

namespace example {

inline davit::InstanceRequest web_server() {
  return {.spec = {.name = "web",
                   .image = "debian-12",
                   .machine_type = "m1.small",
                   .interfaces = {{.network = "private"}},
                   .extra_volumes = {{.name = "data", .size_gib = 10}}},
          .floating_ip = davit::FloatingIpSpec{.pool = "public"}};
}

davit::Result<davit::InstanceStatus> create_web(const davit::BlockingCloud& cloud, auto& file,
                                                std::ostream& log) {
  DAVIT_TRY(auto record, file.load());
  const auto save = [&](const davit::owned::Record& newest) { return file.save(newest); };
  const auto report = [&](const davit::owned::Progress& now) { log << now.message << '\n'; };
  return cloud.ensure(web_server(), record, save, {.report = report});
}

davit::Result<void> remove_web(const davit::BlockingCloud& cloud, auto& file) {
  DAVIT_TRY(auto record, file.load());
  const auto save = [&](const davit::owned::Record& newest) { return file.save(newest); };
  return cloud.ensure_removed(web_server(), record, save);
}

}  // namespace example
