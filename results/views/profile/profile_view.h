#pragma once

#include "results/analysis/step_shares.h"
#include "results/document/view.h"

namespace results {

// The view of one job's traces. It points into its Breakdown, which must have a rank.
class ProfileView : public View {
 public:
  explicit ProfileView(const Breakdown& breakdown) : breakdown_(breakdown) {}

  Brief brief() const override;
  nlohmann::ordered_json json() const override;
  Page page() const;

  // A run's report shows these for a point. `of` ends each title, as in " of num_nodes=2".
  std::vector<Table> tables(const std::string& of = "", std::size_t name_bytes = 160) const;
  Chart ranks_chart(const std::string& of = "") const;
  // Returns the straggler's evidence, or why none can be named.
  std::optional<std::string> straggler_sentence() const;

 private:
  const Breakdown& breakdown_;
};

}  // namespace results
