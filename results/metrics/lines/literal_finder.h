#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace results {

// Finds hundreds of literals in one pass, several times quicker than RE2 reads the same bytes, so
// that patterns need only be tried on the few lines that can match. Letter case is ignored, and so
// is the same bit of other bytes: it may find too much, never too little.
class LiteralFinder {
 public:
  static constexpr std::size_t min_size = 4;

  struct Literal {
    std::string text;  // of at least min_size bytes
    std::size_t owner = 0;
  };

  explicit LiteralFinder(std::vector<Literal> literals = {});

  // Appends to places[owner], for each literal found, an index inside it. Each list ascends.
  void find(std::string_view text, std::vector<std::vector<std::size_t>>& places) const;

 private:
  // Four bytes of a literal. Each literal has `stride_` of them in a row, so looking at every
  // stride_-th index of the text meets one.
  struct Gram {
    std::uint32_t bytes = 0;
    std::size_t offset = 0;
    std::size_t literal = 0;
  };

  void confirm(std::string_view text, std::size_t index,
               std::vector<std::vector<std::size_t>>& places) const;

  std::vector<Literal> literals_;
  std::size_t stride_ = 4;
  std::vector<std::uint8_t> is_known_hash_;
  std::vector<std::vector<Gram>> buckets_;
};

}  // namespace results
