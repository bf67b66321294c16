#pragma once

// Everything that `Davit::mocks` offers.
#include <davit/testing/actions.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/cloud_matchers.hpp>
#include <davit/testing/fake_broker.hpp>
#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/instance_builder.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/mock_broker.hpp>
#include <davit/testing/mock_load_balancers.hpp>
#include <davit/testing/mock_provider.hpp>
#include <davit/testing/mock_runtime.hpp>
#include <davit/testing/mock_transport.hpp>
#include <davit/testing/mock_updater.hpp>
#include <davit/testing/node_builder.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>
