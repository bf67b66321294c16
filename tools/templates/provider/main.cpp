#include <davit/command/run.hpp>

#include "provider.hpp"

int main(int argc, char** argv) { return davit::command::run(argc, argv, {provider_entry()}); }
