#pragma once

#include <string>

// The names by which a run finds its objects. A later release must find them too.
namespace sweep {

inline constexpr const char* run_label = "sweep/run";
inline constexpr const char* job_label = "sweep/job";
inline constexpr const char* trial_annotation = "sweep/trial";
// Only the Job that stands for a driver's lease has these two.
inline constexpr const char* owner_annotation = "sweep/owner";
inline constexpr const char* driver_annotation = "sweep/driver";

inline constexpr const char* main_container = "main";
inline constexpr const char* role_container_prefix = "role-";

inline std::string selector_of_run(const std::string& run_id) {
  return std::string("--selector=") + run_label + "=" + run_id;
}

}  // namespace sweep
