#pragma once

// The values of AttemptEnd::cause that code acts on. Journals hold them, so they never change.
namespace results::causes {

// A log shows these. configs/causes.yaml has their patterns, and many more causes.
inline constexpr const char* address_in_use = "address_in_use";
inline constexpr const char* gpu_oom = "gpu_oom";
inline constexpr const char* host_oom = "host_oom";
inline constexpr const char* killed = "killed";
inline constexpr const char* shm_too_small = "shm_too_small";
inline constexpr const char* time_limit = "time_limit";

// The driver finds these by itself.
inline constexpr const char* allocation_ended = "allocation_ended";
inline constexpr const char* disk_hung = "disk_hung";
inline constexpr const char* engine_hung = "engine_hung";
inline constexpr const char* host_hung = "host_hung";
inline constexpr const char* host_lost = "host_lost";
inline constexpr const char* lease_expired = "lease_expired";
inline constexpr const char* no_capacity = "no_capacity";
inline constexpr const char* not_ready = "not_ready";
inline constexpr const char* preempted = "preempted";
inline constexpr const char* pruned = "pruned";
inline constexpr const char* stale_service = "stale_service";

}  // namespace results::causes
