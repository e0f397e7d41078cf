#include "results/metrics/lines/literal_finder.h"

#include <algorithm>
#include <cstring>

namespace results {
namespace {

constexpr int gram_hash_bits = 15;
constexpr std::size_t gram_buckets = 1024;

std::uint32_t gram_at(const char* bytes) {
  std::uint32_t gram = 0;
  std::memcpy(&gram, bytes, sizeof gram);
  return gram | 0x20202020U;  // the bit of letter case
}

std::uint32_t gram_hash(std::uint32_t gram) { return gram * 0x9e3779b1U >> (32 - gram_hash_bits); }

// Compares four bytes at a time; the last four may overlap those before.
bool starts_with_grams(std::string_view text, std::string_view literal) {
  if (text.size() < literal.size()) return false;
  const std::size_t last = literal.size() - LiteralFinder::min_size;
  for (std::size_t offset = 0; offset < last; offset += LiteralFinder::min_size)
    if (gram_at(&text[offset]) != gram_at(&literal[offset])) return false;
  return gram_at(&text[last]) == gram_at(&literal[last]);
}

// The start of the `size` bytes that logs are least likely to hold by chance.
std::size_t rarest_part(std::string_view text, std::size_t size) {
  constexpr std::string_view commonest_first = " e0tr1o2ansi.l:/c_-d";
  std::size_t best = 0;
  std::size_t best_score = 0;
  for (std::size_t start = 0; start + size <= text.size(); ++start) {
    std::size_t score = 0;
    for (const char c : text.substr(start, size))
      score += std::min(commonest_first.find(c), commonest_first.size());
    if (score <= best_score) continue;
    best = start;
    best_score = score;
  }
  return best;
}

}  // namespace

LiteralFinder::LiteralFinder(std::vector<Literal> literals)
    : literals_(std::move(literals)),
      is_known_hash_(std::size_t{1} << gram_hash_bits),
      buckets_(gram_buckets) {
  for (const Literal& literal : literals_)
    stride_ = std::min(stride_, literal.text.size() - min_size + 1);
  for (std::size_t index = 0; index < literals_.size(); ++index) {
    const std::string& text = literals_[index].text;
    const std::size_t start = rarest_part(text, min_size + stride_ - 1);
    for (std::size_t offset = start; offset < start + stride_; ++offset) {
      const std::uint32_t gram = gram_at(&text[offset]);
      is_known_hash_[gram_hash(gram)] = 1;
      buckets_[gram_hash(gram) % gram_buckets].push_back({gram, offset, index});
    }
  }
}

void LiteralFinder::find(std::string_view text,
                         std::vector<std::vector<std::size_t>>& places) const {
  if (text.size() < min_size) return;
  const std::uint8_t* is_known = is_known_hash_.data();
  const char* bytes = text.data();
  const std::size_t stride = stride_;
  const std::size_t end = text.size() - min_size + 1;
  const auto probe = [=](std::size_t index) { return is_known[gram_hash(gram_at(bytes + index))]; };

  for (std::size_t index = 0; index < end;) {
    // Four probes to a branch: this loop is where a long log's time goes.
    while (index + 4 * stride < end && (probe(index) | probe(index + stride) |
                                        probe(index + 2 * stride) | probe(index + 3 * stride)) == 0)
      index += 4 * stride;
    for (const std::size_t stop = std::min(index + 4 * stride, end); index < stop; index += stride)
      if (probe(index) != 0) confirm(text, index, places);
  }
}

void LiteralFinder::confirm(std::string_view text, std::size_t index,
                            std::vector<std::vector<std::size_t>>& places) const {
  const std::uint32_t bytes = gram_at(&text[index]);
  for (const Gram& gram : buckets_[gram_hash(bytes) % gram_buckets]) {
    if (gram.bytes != bytes || gram.offset > index) continue;
    const Literal& literal = literals_[gram.literal];
    if (starts_with_grams(text.substr(index - gram.offset), literal.text))
      places[literal.owner].push_back(index);
  }
}

}  // namespace results
