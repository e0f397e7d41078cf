sweep_add_library(remote HEADER embedded.h EMBED_FROM ${CMAKE_CURRENT_SOURCE_DIR} EMBED *.sh *.py)
target_link_libraries(sweep_remote
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE PkgConfig::libssh PkgConfig::libcrypto Boost::filesystem)
