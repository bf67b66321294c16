#include <davit/command/run.hpp>

int main(int argc, char** argv) { return davit::command::run(argc, argv); }
