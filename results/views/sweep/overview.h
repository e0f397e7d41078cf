#pragma once

#include <string>
#include <vector>

#include "results/analysis/effects.h"
#include "results/document/columns.h"

namespace results {

// What a sweep's report opens with: the best setting for each node count, and each axis's effect.
// It points into its Summary.
class Overview {
 public:
  explicit Overview(const Summary& summary);

  // Leaves out one that would say no more than the table of results, as where only one axis varies.
  std::vector<Table> tables() const;
  // Names the setting with the largest clear effect, or is empty.
  std::string finding() const;
  // Adds `best_by_nodes` and `effects`.
  void add_to(ReportJson& report) const;

 private:
  struct NodeCount {
    int nodes = 0;
    std::vector<const Point*> points;
    Leaders leaders;
    std::string why_none;
  };

  Table best_table() const;
  Table effects_table() const;
  std::string change_text(double change, int decimals = 1) const;
  std::string subject() const;

  const Summary& summary_;
  std::vector<NodeCount> counts_;
  Effects effects_;
};

}  // namespace results
