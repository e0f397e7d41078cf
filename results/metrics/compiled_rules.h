#pragma once

#include <optional>
#include <vector>

#include "results/expression.h"
#include "results/metrics/lines/literal_finder.h"
#include "results/metrics/lines/pattern.h"
#include "results/metrics/log_rules.h"
#include "results/metrics/step_plan.h"

namespace results {

// The rules in the form that the scanner runs. The `search` of each is its index among the owners
// of the finder's literals.
struct LogRules::Compiled {
  struct Format {
    std::size_t search = 0;
    Pattern regex;
    std::optional<Pattern> unless;
    std::optional<Pattern> after;
    std::optional<Pattern> until;
    std::optional<Pattern> since;
    std::optional<Pattern> step;
    std::optional<Pattern> new_run;
    std::optional<Pattern> voided_by;
    bool needs_last_line_only = false;
  };

  // A sign is a kind of line that matters just by being there, such as a cause, a caveat, or NCCL's
  // choice of network.
  struct Sign {
    std::size_t search = 0;
    std::vector<Pattern> any_of;
    std::vector<Pattern> none_of;
    enum class Keeps { first, last, count } keeps = Keeps::first;
  };

  struct Clue {
    std::size_t search = 0;
    Pattern regex;
    std::optional<Expression> key;
  };

  struct Check {
    Expression condition;
    std::optional<Expression> corrected;
  };

  // What a metric's value is checked against.
  struct Evidence {
    std::vector<std::size_t> caveats;  // indices into signs
    std::optional<Sign> world_size;
    std::vector<Clue> clues;
    std::vector<Check> checks;
    bool bears_on_headline = false;  // it is the headline, guards it, or is an input of those
  };

  std::vector<std::vector<Format>> formats;     // by metric
  std::vector<std::optional<Expression>> from;  // by metric
  std::vector<std::size_t> order;               // of the metrics, each after those it reads
  std::optional<std::size_t> step_metric;       // for the status line
  std::vector<Sign> signs;                      // the causes come first, in their order
  std::vector<Evidence> evidence;               // by metric
  std::size_t network_sign = 0;
  std::size_t socket_sign = 0;
  std::size_t epilogue_sign = 0;
  std::size_t skipped_step_sign = 0;
  std::size_t one_thread_sign = 0;
  StepPlan steps;

  LiteralFinder finder;
  std::vector<bool> tries_every_line;  // by search: one of its patterns has no literal
  std::vector<bool> reads_nccl_info;   // by search: one of its patterns asks for those messages
};

}  // namespace results
