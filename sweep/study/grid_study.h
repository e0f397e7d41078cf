#pragma once

#include <unordered_set>

#include "sweep/study/study.h"

namespace sweep {

// An ordinary sweep. Beyond a fixed grid, it bisects a searched axis and repeats noisy points.
class GridStudy : public Study {
 public:
  explicit GridStudy(const Experiment& experiment) : experiment_(experiment) {}

  void plan(results::RunStart& start, int host_gpus, const results::Run& earlier) override;
  std::vector<results::Trial> more_trials(const results::Run& run, bool is_idle) override;
  int conclude(const results::RunFolder& folder, const results::Run& run,
               Observer& observer) override;

 private:
  using Repeats = std::vector<results::Trial>;  // all that a point may get
  using Ladder = std::vector<Repeats>;          // the points that differ only in the searched axis
  using Ids = std::unordered_set<std::string_view>;

  // The rungs below `fitting` fit, and those from `too_large` on do not.
  struct Bracket {
    std::size_t fitting = 0;
    std::size_t too_large = 0;
  };

  void build_ladders(int host_gpus);
  Bracket bracket_of(const Ladder& ladder, const results::Run& run) const;
  std::vector<results::Trial> trials_due(const results::Run& run, const Ids& planned) const;
  std::size_t repeats_due(const Repeats& repeats, const results::Run& run) const;
  bool tell_of_ladder(const Ladder& ladder, const results::Run& run, Observer& observer) const;

  const Experiment& experiment_;
  std::string searched_;
  std::string headline_;
  std::vector<Ladder> ladders_;  // none for a fixed grid; of one rung each without a search
};

}  // namespace sweep
