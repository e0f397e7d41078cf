#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "results/record.h"

namespace results {

// Arithmetic and conditions over parameters: `batch_size * total_gpus`,
// `model == 'vgg16' && batch_size > 128`. Every failure is a std::runtime_error that gives the
// cause. Evaluating changes nothing, so threads may share one.
class Expression {
 public:
  explicit Expression(std::string_view text);

  // The parameters it reads, each once, in order of appearance.
  const std::vector<std::string>& names() const { return names_; }
  // A number or a text, without a name. Whole numbers have no fraction and no exponent.
  Parameter evaluate(const Parameters& parameters) const;
  bool holds(const Parameters& parameters) const;

  struct Node;

 private:
  std::shared_ptr<const Node> root_;
  std::vector<std::string> names_;
};

}  // namespace results
