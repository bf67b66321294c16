add_executable(davit_bench_pool EXCLUDE_FROM_ALL pool_bench.cpp ../../unit/pool/pool_site.cpp)
target_include_directories(davit_bench_pool PRIVATE ../../support/include ../../unit/pool)
target_link_libraries(davit_bench_pool PRIVATE Davit::machine Davit::mocks Davit::pool)
davit_configure(davit_bench_pool)
