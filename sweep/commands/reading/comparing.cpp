#include "sweep/commands/reading/comparing.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <sstream>

#include "results/formats/writers.h"
#include "results/parameters.h"
#include "results/report/save.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {

std::vector<Flag> with_writer_flags(std::vector<Flag> flags) {
  flags.push_back({"format",
                   'f',
                   Flag::Takes::value,
                   "F",
                   "table (default), md or json",
                   {"table", "md", "json"}});
  flags.push_back({"json", 0, Flag::Takes::nothing, "", "as --format json"});
  return flags;
}

ViewWriter chosen_writer(const Arguments& arguments) {
  const std::string format =
      arguments.value("format").value_or(arguments.has("json") ? "json" : "table");
  if (arguments.has("json") && format != "json") {
    throw UsageError("--json and --format ask for different formats; leave one out");
  }
  require_known(format, {"table", "md", "json"}, "--format: unknown format");
  if (format == "json") return results::write_json;
  if (format == "md") return results::write_markdown;
  return results::write_text;
}

std::optional<std::string> chosen_page(const Arguments& arguments) {
  auto page = arguments.value("output");
  if (page && !page->ends_with(".html") && !page->ends_with(".htm")) {
    throw UsageError(fmt::format(
        "-o: {} does not end in .html; name such a file, or redirect the table or --json with >",
        in_quotes(*page)));
  }
  return page;
}

void write_page(const results::Page& page, const std::string& file) {
  std::ostringstream html;
  results::write_html(page, html);
  results::save_page(html.str(), file);
}

double percentage_flag(const Arguments& arguments, const std::string& flag, double by_default) {
  const auto text = arguments.value(flag);
  if (!text) return by_default;
  if (results::finite_number(*text) == 0.0) return 0;
  if (const auto share = share_in(*text); share && *share >= 0 && *share < 1e6) return *share;
  throw UsageError(fmt::format("--{}: {} is no percentage; write one such as {:g}%", flag,
                               in_quotes(*text), 100 * by_default));
}

std::vector<std::string> further_metrics_of(const std::vector<const results::RunStart*>& runs) {
  std::map<std::string, std::size_t> counts;
  std::set<std::string> headlines;
  for (const auto* run : runs) {
    for (const auto& metric : run->metrics) ++counts[metric.name];
    if (!run->metrics.empty()) headlines.insert(run->metrics.front().name);
  }
  std::vector<std::string> names;
  for (const auto& [name, count] : counts) {
    if (count == runs.size() && headlines != std::set{name}) names.push_back(name);
  }
  return names;
}

}  // namespace sweep
