#include "results/report/own_reports.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <list>
#include <string>

#include "results/formats/tensorboard.h"
#include "results/store/disk.h"

namespace results {
namespace {

// Of a long file this reads both ends, since the sentences of a table come after its rows.
std::string ends_of_file(const std::filesystem::path& file) {
  constexpr std::streamsize length = 1 << 17;
  std::ifstream in(file, std::ios::binary);
  if (!in) throw_disk_error("read", file, errno);
  std::string text(2 * length, '\0');
  in.read(text.data(), length);
  std::streamsize count = in.gcount();
  if (static_cast<std::streamsize>(file_size(file)) > 2 * length) in.seekg(-length, std::ios::end);
  count += in.read(text.data() + count, length).gcount();
  text.resize(count);
  return text;
}

std::list<RE2> report_beginnings() {
  const std::string finding =
      R"((?:The .* was .*, at .*\((?:95% interval|one run)|No point is named best|)"
      R"(\d+ of \d+ trials? gave a result|The run has no trials\.|This report is about the \d+ of |The report lists the top \d+ of ))";
  const auto beginnings = std::to_array<std::string>(
      {// table, of a sweep and of a qualification
       R"((?:.*\bnum_nodes\b.*\n(?:.+\n)?-[- ]*\n(?:.+\n)+\n(?:.*\n)*)?)" + finding,
       R"((?:Best setting for each node count.*:\nThe lead is over|Effect of each axis:\nThe mean change over) )",
       R"(host  .*  verdict(?: +hardware)?\n-[- ]*\n)",
       // tsv and csv
       R"((?:\t# GPUs = \d+)+(?:\t.*)?\nBatch size = )", R"(kind\thosts\tfault\tratio\tevidence\n)",
       R"(.*[,\t]efficiency_ci95_high[,\t]scaling[,\t].*remarks(?:[,\t](?:warnings|point))*\n)",
       R"(.*[,\t]outlier[,\t]stopped_early[,\t]shared_host[,\t]in_doubt[,\t]warnings\n)",
       // md
       R"(## .*\n\n)" + finding, R"(## .*\n\n.+\n\n(?:(?:\|.*\n)+\n)?\| host \|.*\| verdict \|)",
       // json, trace and pkb
       R"(\{\n  "format": 1,\n  "name": .*\n  "run_id": )",
       R"(\{"displayTimeUnit":"ms","traceEvents":\[(?:\]|\{"ph":"M","name":"process_name","pid":1,))",
       R"(\{"metric":".*,"run_uri":".*,"metadata":\{.*"trial_id":)",
       // html and svg
       R"(<!DOCTYPE html>\n(?:.*\n){2}<meta http-equiv="Content-Sec(?s:.*)<p class="findings">)",
       R"(<svg xmlns=.* role="img" aria-label=".*" font-family="Inter, system-ui, Helvetica, )"});
  std::list<RE2> compiled;
  for (const std::string& beginning : beginnings)
    compiled.emplace_back("^" + beginning, RE2::Latin1);
  return compiled;
}

}  // namespace

bool holds_report_or_nothing(const std::filesystem::path& file) {
  static const std::list<RE2> beginnings = report_beginnings();
  const std::string text = ends_of_file(file);
  if (file.filename() == tensorboard_file_name && text.find("brain.Event:2") < 32) return true;
  return text.empty() || std::ranges::any_of(beginnings, [&](const RE2& beginning) {
           return RE2::PartialMatch(text, beginning);
         });
}

}  // namespace results
