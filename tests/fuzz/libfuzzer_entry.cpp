// davit_fuzz --target=NAME [LIBFUZZER ARGUMENT...]. libFuzzer passes over what starts with "--".
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "targets.hpp"

namespace {

davit::fuzz::Target chosen{};

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::string_view first = *count > 1 ? (*arguments)[1] : "";
  for (const auto& target : davit::fuzz::all_targets()) {
    if (first == std::string("--target=").append(target.name)) chosen = target;
  }
  if (chosen.run != nullptr) return 0;
  std::cerr << "davit_fuzz: the first argument must be --target=NAME, with one of:";
  for (const auto& target : davit::fuzz::all_targets()) std::cerr << ' ' << target.name;
  std::cerr << '\n';
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
