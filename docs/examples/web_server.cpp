#include "web_server.hpp"

#include <iostream>
#include <string>
#include <vector>

#include <davit/fake/provider.hpp>

#include "record_file.hpp"

davit::Result<void> run(const std::vector<std::string>& words) {
  if (words.size() != 3 || (words[1] != "create" && words[1] != "remove")) {
    return davit::fail(davit::Code::invalid_argument, "usage: web_server create|remove FILE");
  }
  DAVIT_TRY(const auto cloud, davit::BlockingCloud::open(davit::fake::provider_entry(), {}));
  const example::RecordFile file{words[2]};
  if (words[1] == "remove") return example::remove_web(cloud, file);
  DAVIT_TRY(const auto instance, example::create_web(cloud, file, std::cerr));
  std::cout << instance << '\n';
  return davit::ok();
}

int main(int argc, char** argv) {
  const auto done = run({argv, argv + argc});
  if (!done) std::cerr << done.error().message << '\n';
  return done ? 0 : 1;
}
