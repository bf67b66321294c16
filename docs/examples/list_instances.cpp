#include <iostream>

#include <davit/cloud/blocking_cloud.hpp>
#include <davit/fake/provider.hpp>

davit::Result<void> list_instances(const char* config_file) {
  DAVIT_TRY(const auto cloud, davit::BlockingCloud::open(davit::fake::provider_entry(),
                                                         {.config_file = config_file}));
  DAVIT_TRY(const auto instances, cloud.list());
  for (const auto& instance : instances) std::cout << instance << '\n';
  return davit::ok();
}

int main(int argc, char** argv) {
  const auto listed = list_instances(argc > 1 ? argv[1] : "");
  if (!listed) std::cerr << listed.error().message << '\n';
  return listed ? 0 : 1;
}
