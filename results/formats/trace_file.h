#pragma once

#include <cstdint>
#include <iosfwd>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace results {

std::string ascii_json(const nlohmann::ordered_json& json);

// A file in Chrome's trace format, which is written one event at a time.
class TraceFile {
 public:
  // `origin` is the time on the driver's clock that becomes 0.
  TraceFile(std::ostream& out, double origin);

  double origin() const { return origin_; }
  std::uint64_t size() const { return size_; }

  // Tracks and lanes share one range of ids, since Perfetto takes a pid for a thread's id too.
  int new_id() { return ++last_id_; }
  // Returns its pid.
  int new_track(const std::string& name);
  void name_lane(int pid, int tid, const std::string& name);
  void add(std::string_view event);
  // `metadata` is left out if it is null.
  void close(const nlohmann::ordered_json& metadata);

 private:
  void add_name(const char* kind, int pid, int tid, const std::string& name);

  std::ostream& out_;
  double origin_;
  int last_id_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace results
