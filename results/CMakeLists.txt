sweep_add_library(results HEADER embedded.h EMBED_FROM ${CMAKE_CURRENT_SOURCE_DIR} EMBED *.css *.js)
target_link_libraries(sweep_results
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json PkgConfig::icu PkgConfig::re2 PkgConfig::utf8proc
  PRIVATE Boost::headers PkgConfig::libcrypto PkgConfig::muparserx PkgConfig::yaml simdjson::simdjson ZLIB::ZLIB)
