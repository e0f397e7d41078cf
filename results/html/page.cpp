#include "results/html/page.h"

#include <ostream>

#include "results/html/markup.h"
#include "results/report/tables.h"

namespace results {

void write_html_report(const Summary& summary, std::ostream& out) {
  out << R"(<!DOCTYPE html><meta charset="utf-8"><title>)" << escape_markup(summary.start().name)
      << "</title>\n"
      << html_table(headline_table(summary));
}

}  // namespace results
