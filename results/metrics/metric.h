#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "results/record.h"

namespace results {

enum class OverTime { first, last, min, max, mean, median, harmonic, percentile };
enum class Across { sum, min, max, mean, median };
// Whose work a printed value covers.
enum class Per { job, process, gpu };

// One way in which a program prints a metric. The texts are patterns; an empty one is unused.
struct LineFormat {
  std::string regex;   // its first unnamed group is the value; a group named `unit`, the unit
  std::string unless;  // lines that match this too are passed over
  std::string after;   // only lines below such a heading count...
  std::string until;   // ...down to this one
  std::string since;   // the value is the difference to the one that this captured before
  double scale = 1;
  std::string unit;  // no pattern: of this format, where it is not the metric's
  std::optional<Per> per;
  std::optional<int> skip;  // where it is not the metric's, as the next one
  std::optional<OverTime> over_time;
  double percentile = 0;
  std::string json;  // no pattern: the value's path in the metric's file, in place of `regex`

  bool operator==(const LineFormat&) const = default;
};

// A line that casts doubt on the number.
struct Caveat {
  std::string regex;
  std::string text;

  bool operator==(const Caveat&) const = default;
};

// A further number in the log, which only the metric's checks read.
struct Clue {
  enum class Take { first, last, min, max, sum, count, distinct };

  std::string name;
  std::string regex;
  Take take = Take::last;
  std::string key;  // an expression: only lines whose group `key` is near its value count
  std::optional<double> fallback;  // where no line gives it

  bool operator==(const Clue&) const = default;
};

// What to do about a value where a condition over it and the clues holds.
struct Check {
  enum class Action { correct, withhold, doubt };

  std::string condition;
  Action action = Action::doubt;
  std::string text;       // the reason, for the user
  std::string corrected;  // an expression for the right value

  bool operator==(const Check&) const = default;
};

// How one number is read from a trial's output. It has one of `formats`, `from` and `total_of`.
struct Metric {
  std::string name;
  std::string unit;
  bool lower_is_better = false;
  Measures measures = Measures::unstated;
  bool is_optional = false;  // its absence needs no warning

  std::vector<LineFormat> formats;  // the first that a process prints counts
  std::string file;                 // in which they stand, as `collect` names one; empty: the logs
  std::string by;  // a named group of the formats: each text that it captures gets its own value
  int skip = 0;
  OverTime over_time = OverTime::last;
  double percentile = 0;         // from 0 to 100, with OverTime::percentile
  std::optional<Across> across;  // absent: follows from `per`, or one process only may print it
  bool is_step_rate = false;     // feeds the status line and the rate-over-time chart
  bool is_redrawn = false;       // the same value for the same `step` counts once
  std::string new_run;           // a pattern: the values above such a line no longer count
  std::string voided_by;         // a pattern: the value above such a line does not count

  // Further evidence for or against the value.
  std::string sum_of;  // a metric whose sum over the processes this should equal
  std::vector<Caveat> caveats;
  std::vector<std::string> world_size;  // patterns whose groups multiply to the job's GPUs
  std::vector<Clue> clues;
  std::vector<Check> checks;
  bool guards_headline = false;  // what speaks against this value speaks against the headline

  // What `steady` needs to know.
  std::string step;  // a pattern for the number of the step that a line is about
  bool is_running_mean = false;
  std::string estimate_from;  // a metric that gives the same quantity step after step

  std::string from;      // an expression over parameters and other metrics
  std::string total_of;  // a metric per GPU or per process, to give for the whole job

  bool operator==(const Metric&) const = default;

  MetricInfo info() const;
  // Says whether it is a rate or a time, whose steps should be alike once they have warmed up. A
  // loss or a count is neither.
  bool is_speed(bool is_headline) const;
  // A format that is averaged in its own way has single steps.
  bool is_running_mean_in(const LineFormat& format) const {
    return is_running_mean && !format.over_time;
  }
};

// A metric whose `by` captures more different texts has no value.
constexpr std::size_t max_curve_keys = 1000;

// A larger file is neither fetched for a metric nor read.
constexpr std::size_t max_metric_file_bytes = std::size_t{64} << 20;

// Returns each `file` of the metrics once.
std::vector<std::string> files_of(const std::vector<Metric>& metrics);

}  // namespace results
