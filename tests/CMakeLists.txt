find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC GTest::gmock fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PRIVATE
  SWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SWEEP_PROGRAM="$<TARGET_FILE:sweep>")

# sweep_list_tests(NAME FILTER [KEY VALUE]...): gives ctest those of NAME_tests, with the label NAME.
# gtest_discover_tests splits lists, so each property can have only one value.
function(sweep_list_tests name filter)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER ${filter}
    PROPERTIES LABELS ${name} TIMEOUT 600 ${ARGN})
endfunction()

# sweep_add_tests(NAME [FOLDER DIR] [LINK LIBRARY...] [PROPERTIES KEY VALUE...] [UNLISTED])
#
# Builds the folder, by default NAME, as the program NAME_tests, and lists all its tests.
function(sweep_add_tests name)
  cmake_parse_arguments(ARG "UNLISTED" "FOLDER" "LINK;PROPERTIES" ${ARGN})
  if(NOT ARG_FOLDER)
    set(ARG_FOLDER ${name})
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARG_FOLDER}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gmock_main ${ARG_LINK})
  sweep_precompile(${name}_tests <gmock/gmock.h> <nlohmann/json.hpp>)
  # Optimising the tests' own code takes far longer than running it.
  target_compile_options(${name}_tests PRIVATE -O0)
  if(ARG_FOLDER MATCHES "^e2e/")
    add_dependencies(${name}_tests sweep)
  endif()
  if(NOT ARG_UNLISTED)
    sweep_list_tests(${name} "*" ${ARG_PROPERTIES})
  endif()
endfunction()

sweep_add_tests(remote LINK sweep_remote)
sweep_add_tests(results LINK sweep_results)
sweep_add_tests(sweep LINK sweep_sweep)
sweep_add_tests(e2e FOLDER e2e/local)

# The tests on a cluster take turns, and mostly wait. So there are two, with about equal shares,
# a third for Kubernetes and a fourth for AWS.
foreach(name first second third fourth)
  set(state SWEEP_CLUSTER=${PROJECT_BINARY_DIR}/${name}-cluster)
  add_test(NAME ClusterComesUp/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster/cluster up)
  add_test(NAME ClusterGoesDown/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster/cluster down)
  set_tests_properties(ClusterComesUp/${name} ClusterGoesDown/${name} PROPERTIES
    LABELS cluster ENVIRONMENT ${state} TIMEOUT 300 SKIP_RETURN_CODE 77)
  set_tests_properties(ClusterComesUp/${name} PROPERTIES FIXTURES_SETUP ${name})
  set_tests_properties(ClusterGoesDown/${name} PROPERTIES FIXTURES_CLEANUP ${name})
  set(on_${name}_cluster FIXTURES_REQUIRED ${name} RESOURCE_LOCK ${name} ENVIRONMENT ${state})
endforeach()

set(second_share "OnSlurm.*:*BackendContract.*:*Chaos.*")
set(third_share "*OnKubernetes*:*/kubernetes")
set(fourth_share "OnEc2.*:OnSageMaker.*")
sweep_add_tests(cluster FOLDER e2e/cluster UNLISTED)
sweep_list_tests(cluster "-${second_share}:${third_share}:${fourth_share}" ${on_first_cluster})
sweep_list_tests(cluster "${second_share}-${third_share}" ${on_second_cluster})
sweep_list_tests(cluster "${third_share}" ${on_third_cluster})
sweep_list_tests(cluster "${fourth_share}" ${on_fourth_cluster})

# Every backend passes one contract, and so does a fake one without a shell.
add_executable(sweep_with_fake backends/fake/fake_backend.cpp backends/fake/job_service.cpp)
target_link_libraries(sweep_with_fake PRIVATE sweep_sweep test_support)
target_compile_options(sweep_with_fake PRIVATE -O0)
add_dependencies(e2e_tests sweep_with_fake)
target_sources(e2e_tests PRIVATE backends/contract.cpp)
target_sources(cluster_tests PRIVATE backends/contract.cpp)

sweep_add_tests(manual FOLDER e2e/manual LINK sweep_sweep UNLISTED)
sweep_list_tests(manual "-${third_share}" ${on_second_cluster})
sweep_list_tests(manual "${third_share}" ${on_third_cluster})

option(SWEEP_TEST_FRAMEWORKS "Run the tests that need what scripts/test --frameworks installs" OFF)
sweep_add_tests(frameworks FOLDER e2e/frameworks UNLISTED)
if(SWEEP_TEST_FRAMEWORKS)
  sweep_list_tests(frameworks "-${third_share}" ${on_second_cluster})
  sweep_list_tests(frameworks "${third_share}" ${on_third_cluster})
endif()

# Not part of "all": scripts/test --full builds and runs the benchmarks and the fuzzers.
find_package(benchmark CONFIG QUIET)
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*_bench.cpp)
if(benchmark_FOUND AND bench_sources)
  add_executable(benchmarks EXCLUDE_FROM_ALL ${bench_sources})
  target_link_libraries(benchmarks PRIVATE sweep_sweep test_support benchmark::benchmark_main)
  add_dependencies(benchmarks sweep)
endif()

add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*_fuzz.cpp)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  if(SWEEP_FUZZ)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})  # so that it is linted
  endif()
  target_link_libraries(${name} PRIVATE sweep_sweep test_support)
  add_dependencies(fuzzers ${name})
endforeach()
