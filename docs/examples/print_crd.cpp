#include <iostream>

#include "pool.hpp"

int main() { std::cout << davit::kube::to_yaml(davit::kube::crd_of<example::Pool>()); }
