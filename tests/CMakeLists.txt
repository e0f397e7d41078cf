find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC GTest::gmock fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PRIVATE
  SWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SWEEP_PROGRAM="$<TARGET_FILE:sweep>")

# One test program per folder; the folder's name is its ctest label.
function(sweep_add_tests folder)
  cmake_parse_arguments(ARG "" "" "LINK;PROPERTIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support GTest::gmock_main ${ARG_LINK})
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${folder} TIMEOUT 600 ${ARG_PROPERTIES})
endfunction()

sweep_add_tests(remote LINK sweep_remote)
sweep_add_tests(results LINK sweep_results)
sweep_add_tests(sweep LINK sweep_sweep)
