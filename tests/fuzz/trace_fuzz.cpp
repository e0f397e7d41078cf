// Any bytes are refused with a TraceError, or give valid events and figures that fit together. A
// zero byte divides the input into the traces of several ranks.
#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "results/formats/writers.h"
#include "results/profile/breakdown.h"
#include "results/profile/trace_reader.h"
#include "results/views/profile/profile_view.h"
#include "tests/support/files.h"

namespace {

void check_members(const results::TraceEvent& event) {
  for (const auto& member : event.members) {
    if (!nlohmann::json::accept(member.json)) std::abort();
  }
}

void check_figures(const results::Breakdown& breakdown) {
  for (const results::RankTimes& rank : breakdown.ranks) {
    if (rank.idle < 0 || rank.exposed_communication < 0 || rank.compute > rank.span ||
        rank.exposed_communication > rank.communication || rank.communication > rank.span)
      std::abort();
  }
  const results::ProfileView view(breakdown);
  std::ostringstream out;
  results::write_json(view, out);
  results::write_text(view, out);
  std::ostringstream page;
  results::write_html(view.page(), page);
  if (page.str().find("<script") != std::string::npos) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const support::TempFolder folder;
  std::istringstream input(std::string(reinterpret_cast<const char*>(data), size));
  std::vector<std::filesystem::path> files;
  for (std::string text; files.size() < 4 && std::getline(input, text, '\0');)
    files.push_back(folder.write(fmt::format("{}.json", files.size()), text));
  if (files.empty()) return 0;
  try {
    check_figures(results::break_down_traces(files));
    results::read_trace(files.front(), check_members);
  } catch (const results::TraceError&) {
    return 0;
  }
  return 0;
}
