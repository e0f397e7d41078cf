#pragma once

#include <iosfwd>
#include <nlohmann/json_fwd.hpp>

#include "results/qualify/qualification.h"
#include "results/report/table.h"

// A qualification as text.
namespace results {

struct Summary;
// With the doubts on its trials' results among its notes.
Qualification qualification_with_doubts(const Summary& summary);

Table suspects_table(const Qualification& qualification);
Table hosts_table(const Qualification& qualification);

void write_qualification_text(const Qualification& qualification, std::ostream& out);
void write_qualification_markdown(const Qualification& qualification, std::string_view name,
                                  std::ostream& out);
// suspects, good_hosts, verdicts, conclusion and notes.
nlohmann::ordered_json qualification_json(const Qualification& qualification);

}  // namespace results
