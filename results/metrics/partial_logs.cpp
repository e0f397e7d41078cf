#include "results/metrics/partial_logs.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <system_error>
#include <utility>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/printed.h"

namespace results {
namespace {

// Returns the position after the last line end among the first `size` bytes.
std::uint64_t end_of_whole_lines(std::ifstream& in, std::uint64_t size) {
  std::string block;
  while (size > 0) {
    block.resize(std::min<std::uint64_t>(size, 1 << 16));
    size -= block.size();
    in.seekg(static_cast<std::streamoff>(size)).read(block.data(), std::ssize(block));
    if (const auto last = block.find_last_of("\r\n"); last != std::string::npos)
      return size + last + 1;
  }
  return 0;
}

void scan_lines_between(std::ifstream& in, std::uint64_t from, std::uint64_t to,
                        LogScanner& scanner) {
  to = end_of_whole_lines(in, to);
  in.seekg(static_cast<std::streamoff>(from));
  std::string block;
  for (; from < to; from += block.size()) {
    block.resize(std::min<std::uint64_t>(to - from, 1 << 16));
    if (!in.read(block.data(), std::ssize(block))) break;
    scanner.feed(block);
  }
  scanner.finish();
}

}  // namespace

LogScanner scan_whole_lines(std::shared_ptr<const LogRules> rules,
                            const std::filesystem::path& file, std::uint64_t size,
                            std::optional<StepWatch> watch) {
  LogScanner scanner(std::move(rules), LogScanner::Source::stored, watch);
  std::ifstream in(file, std::ios::binary);
  if (in) scan_lines_between(in, 0, std::min<std::uint64_t>(size, file_size(file)), scanner);
  if (!in) throw std::system_error(errno, std::generic_category(), "cannot read " + file.string());
  return scanner;
}

std::optional<LatestRate> latest_rate_in(const std::shared_ptr<const LogRules>& rules,
                                         const std::filesystem::path& file) {
  constexpr std::uint64_t most_read = 4 << 20;
  const auto step_metric = rules->compiled().step_metric;
  std::error_code missing;
  const std::uint64_t size = file_size(file, missing);
  if (missing || !step_metric) return {};
  std::ifstream in(file, std::ios::binary);
  LogScanner scanner(rules, LogScanner::Source::stored);
  const auto from = size > most_read ? end_of_whole_lines(in, size - most_read) : 0;
  scan_lines_between(in, from, size, scanner);
  const std::vector<ProcessLogs> alone{{.out = &scanner}};
  for (const std::size_t metric : {*step_metric, std::size_t{0}}) {
    for (const Printed& printed : printed_values(*rules, metric, alone)) {
      if (std::isfinite(printed.reading->latest))
        return LatestRate{rules->metrics()[metric].name, printed.reading->latest, printed.unit};
    }
  }
  return {};
}

}  // namespace results
