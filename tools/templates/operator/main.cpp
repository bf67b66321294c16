#include <davit/command/operator.hpp>

#include "reconciler.hpp"

int main(int argc, char** argv) {
  using namespace operator_template;
  return command::run_operator(argc, argv,
                               {.name = "widgets-operator",
                                .description = "Runs an instance in a cloud for each Widget.",
                                .resources = {command::custom_resource<v1::Widget>()},
                                .add_controllers = add_controllers});
}
