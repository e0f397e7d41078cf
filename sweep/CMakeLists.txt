sweep_add_library(sweep HEADER experiment/embedded.h
  EMBED_FROM ${PROJECT_SOURCE_DIR}/configs
  EMBED completion/* launchers/*.yaml metrics/*.yaml causes.yaml profilers.yaml starter*.yaml shapes.json keys-introduction.md)
target_link_libraries(sweep_sweep
  PUBLIC sweep_remote sweep_results
  PRIVATE Boost::program_options PkgConfig::yaml)
target_compile_definitions(sweep_sweep PRIVATE SWEEP_VERSION="${PROJECT_VERSION}")

add_executable(sweep main.cpp)
target_link_libraries(sweep PRIVATE sweep_sweep)
