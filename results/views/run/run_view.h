#pragma once

#include "results/analysis/summary.h"
#include "results/document/view.h"

namespace results {

// The view of one run, from which `sweep report` writes its formats. It points into its Summary.
class RunView : public View {
 public:
  explicit RunView(const Summary& summary) : summary_(summary) {}

  // Returns what was found, in a few sentences.
  virtual std::vector<std::string> findings() const = 0;
  virtual Notes notes() const = 0;
  virtual Page page() const = 0;
  // A view may name one chart that is the whole SVG report, in place of the page.
  virtual std::optional<Chart> sole_chart() const { return std::nullopt; }
  // Returns the table of the TSV report. The legend says what its cells are, if that is unclear.
  virtual Table pipe_table() const = 0;
  virtual std::string pipe_table_legend() const { return ""; }
  // Tells whether a run prints that table into a pipe, instead of the text for a terminal.
  virtual bool prints_table_into_pipe() const { return true; }

  // CSV and JSON give the points and trials of every kind of run in the same form.
  Table csv_table() const;
  nlohmann::ordered_json json() const override;

 protected:
  const Summary& summary() const { return summary_; }
  // Returns a page with its header and footer. `size` is in words, such as "12 points".
  Page empty_page(std::string size) const;
  Provenance provenance(std::string experiment_command) const;

 private:
  const Summary& summary_;
};

// These charts are absent where the run has no step rates, or no times.
std::optional<Chart> rates_chart(const Summary& summary);
std::optional<Chart> timeline_chart(const Summary& summary);
// This one reads the samples from the run's folder, and is absent where there are none.
std::optional<Chart> telemetry_chart(const Summary& summary);

}  // namespace results
