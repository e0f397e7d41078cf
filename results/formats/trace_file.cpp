#include "results/formats/trace_file.h"

#include <nlohmann/json.hpp>
#include <ostream>

namespace results {

std::string ascii_json(const nlohmann::ordered_json& json) {
  return json.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
}

TraceFile::TraceFile(std::ostream& out, double origin) : out_(out), origin_(origin) {
  out_ << R"({"displayTimeUnit":"ms","traceEvents":[)";
}

int TraceFile::new_track(const std::string& name) {
  const int pid = new_id();
  add_name("process_name", pid, 0, name);
  return pid;
}

void TraceFile::name_lane(int pid, int tid, const std::string& name) {
  add_name("thread_name", pid, tid, name);
}

void TraceFile::add_name(const char* kind, int pid, int tid, const std::string& name) {
  add(ascii_json(
      {{"ph", "M"}, {"name", kind}, {"pid", pid}, {"tid", tid}, {"args", {{"name", name}}}}));
}

void TraceFile::add(std::string_view event) {
  if (size_ > 0) out_ << ",\n";
  out_ << event;
  size_ += event.size() + 2;
}

void TraceFile::close(const nlohmann::ordered_json& metadata) {
  out_ << ']';
  if (!metadata.is_null()) out_ << R"(,"metadata":)" << ascii_json(metadata);
  out_ << "}\n";
}

}  // namespace results
