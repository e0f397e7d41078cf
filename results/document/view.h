#pragma once

#include <nlohmann/json_fwd.hpp>
#include <variant>

#include "results/document/svg.h"
#include "results/document/table.h"

// What a view hands to the formats. Its texts may hold the user's, so every format escapes them.
namespace results {

// What a reader must know to trust the figures. The first `warnings` lines put a result in doubt.
struct Notes {
  std::vector<std::string> lines;
  std::size_t warnings = 0;

  void add(const std::vector<std::string>& more) {
    lines.insert(lines.end(), more.begin(), more.end());
  }
};

// One thing that went wrong, such as a failed trial or a slow host.
struct Problem {
  std::string label;
  std::string subject;
  std::optional<std::string> description;
  std::string evidence;  // A line of a log, which is shown above `last_lines`.
  std::vector<std::string> last_lines;
  std::string remedy;
  std::string footnote;
};

struct Problems {
  std::string title;
  std::string caption;
  std::vector<Problem> items;
};

// The short report, for a terminal and for Markdown.
struct Brief {
  std::string name;     // The heading in Markdown, unless there is a verdict.
  std::string verdict;  // The outcome in one line, without a full stop.
  std::vector<std::string> findings;
  std::vector<Table> overview;  // These come first, and a terminal shows their titles and captions.
  std::vector<Table> tables;
  std::vector<Table> curves;      // These follow, with their titles too.
  std::string caption;            // It explains the tables.
  std::vector<Problem> problems;  // A terminal lists these, and Markdown shows `problem_table`.
  Table problem_table;
  Notes notes;
  std::optional<std::size_t> most_notes_on_terminal;
  std::vector<Table> appendix;  // Only Markdown has room for these.
};

// One of the large figures at the top of a page.
struct Tile {
  std::string title;
  std::string value;
  std::string unit;
  std::string detail;
};

// How to reproduce a result, and what it ran on.
struct Provenance {
  std::string command_line;
  std::string experiment;
  std::string experiment_command;  // It runs the experiment, once that is saved as FILE.
  Table facts;
};

// The full report, for HTML and SVG. A section that has no content is left out.
struct Page {
  using Section = std::variant<std::optional<Chart>, Table, Problems, Notes, Provenance>;

  std::string name;
  std::vector<std::string> details;  // A few words each, such as the date and the size.
  std::vector<std::string> findings;
  std::vector<Tile> tiles;
  std::vector<Section> sections;
  std::string footer;
  std::string_view method_html;  // A fixed sentence that ends the footer. It is not escaped.
};

// Returns null unless the section is a chart that has something to show.
inline const Chart* chart_in(const Page::Section& section) {
  const auto* chart = std::get_if<std::optional<Chart>>(&section);
  return chart != nullptr && *chart ? &**chart : nullptr;
}

// Decides what the reports say of one kind of result. The formats decide only how that looks.
class View {
 public:
  virtual ~View() = default;

  virtual Brief brief() const = 0;
  virtual nlohmann::ordered_json json() const = 0;
};

}  // namespace results
