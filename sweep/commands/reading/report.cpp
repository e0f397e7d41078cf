#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <limits>

#include "results/formats/writers.h"
#include "results/report/save.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/reading/query_flags.h"
#include "sweep/commands/reading/stored_runs.h"

namespace sweep {
namespace {

const results::ReportFormat& chosen_report_format(const Arguments& arguments) {
  const auto& formats = results::report_formats();
  const std::optional<std::filesystem::path> output = arguments.value("output");
  std::string name = output || isatty(STDOUT_FILENO) == 0 ? "tsv" : "table";
  if (arguments.has("format")) {
    name = *arguments.value("format");
  } else if (output && output->has_extension()) {
    const auto implied =
        std::ranges::find(formats, output->extension().string(), &results::ReportFormat::extension);
    if (implied != formats.end()) return *implied;
    throw UsageError(fmt::format("-o: {} does not tell the format; add --format, one of {}",
                                 in_quotes(output->string()), fmt::join(names_of(formats), ", ")));
  }
  require_known(name, names_of(formats), "--format: unknown format");
  return *std::ranges::find(formats, name, &results::ReportFormat::name);
}

results::ReportFormat with_chosen_rows(const results::ReportFormat& format,
                                       const Arguments& arguments) {
  if (!arguments.has("per-trial")) return format;
  if (const auto per_trial = results::with_row_per_trial(format)) return *per_trial;
  throw UsageError("--per-trial is for CSV and TSV; add --format csv, or see `trials` in JSON");
}

void write_timeline(const results::Summary& summary, const Arguments& arguments) {
  const std::string trial = arguments.value("trial").value_or("");
  const auto is_chosen = [&](const auto& each) { return each.start.trial_id.starts_with(trial); };
  if (!trial.empty() && std::ranges::none_of(summary.run->attempts(), is_chosen)) {
    throw UsageError(fmt::format(
        "--trial: no trial whose id begins with {} has run; the ids are the names in {}",
        in_quotes(trial), results::RunFolder(summary.folder).trials_folder().string()));
  }
  results::Notes notes;
  const auto write = [&](std::ostream& out) { notes = results::write_trace(summary, out, trial); };
  if (const auto output = arguments.value("output"); output && *output != "-") {
    results::save_large_report(write, results::RunFolder(summary.folder), *output);
  } else {
    write(std::cout);
    if (!std::cout.flush()) throw std::runtime_error("cannot write the report to standard output");
  }
  results::write_notes(notes, notes.lines.size(), std::cerr);
}

int write_report(const Arguments& arguments) {
  if (arguments.value("output") == "") throw UsageError("-o: the path is empty; name a file");
  const results::ReportFormat format = with_chosen_rows(chosen_report_format(arguments), arguments);
  if (arguments.has("trial") && format.name != "trace")
    throw UsageError("--trial chooses what a timeline shows; add --format trace");
  auto [run, is_live, folder] = read_reported_run(arguments);
  run = with_headline_and_baseline(std::move(run), arguments);
  results::Summary summary = results::summarize(run, is_live);
  summary.folder = folder.root();
  summary = selected_points(std::move(summary), arguments);

  if (format.name == "trace") {
    write_timeline(summary, arguments);
  } else if (const auto output = arguments.value("output"); output && *output != "-") {
    results::save_report(format, summary, folder, *output);
  } else if (format.write == nullptr) {
    throw UsageError(fmt::format("--format {} writes a folder; name one with -o", format.name));
  } else {
    format.write(summary, std::cout);
    if (!std::cout.flush()) throw std::runtime_error("cannot write the report to standard output");
  }
  if (format.notes_beside != nullptr) {
    const results::Notes notes = format.notes_beside(summary);
    results::write_notes(notes, notes.lines.size(), std::cerr);
  }
  return 0;
}

}  // namespace

Command report_command() {
  const auto names = names_of(results::report_formats());
  return {"report",
          "DIR... [--format F] [-o PATH] [--reparse]",
          "Write one report of runs, finished or not, or of folders of the old script",
          with_query_flags(with_reparse_flags(
              {{"format", 'f', Flag::Takes::value, "F",
                fmt::format("{} (default: by -o's extension; table on a terminal; else tsv)",
                            fmt::join(names, ", ")),
                names},
               {"output", 'o', Flag::Takes::value, "PATH",
                "write to this file, or for tensorboard this folder"},
               {"per-trial", 0, Flag::Takes::nothing, "", "with csv or tsv: a row for each trial"},
               {"keep", 0, Flag::Takes::nothing, "",
                "with --reparse: keep the new numbers for later reports"},
               {"trial", 0, Flag::Takes::value, "ID",
                "with --format trace: only the trials whose ids begin with this"}})),
          1,
          std::numeric_limits<std::size_t>::max(),
          "sweep report runs/first -o first.html",
          write_report};
}

}  // namespace sweep
