#include "results/expression.h"

#include <fmt/format.h>
#include <muParser.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "results/parameters.h"

// muparser computes with doubles only. A text, a number as it was written, or a fault therefore
// travels through it as a NaN whose payload is an index into `boxed_values`, and all operators are
// ours. A fault is a value, not an exception, so that `size != 'auto' && size > 8` can drop it.
namespace results {
namespace {

enum class Box : std::uint64_t { text = 0x7ff9, fault = 0x7ffa, written_number = 0x7ffb };
constexpr int box_shift = 48;

struct BoxedValue {
  std::string text;
  bool equals_by_spelling = false;
  bool keeps_spelling = true;
};

thread_local std::vector<BoxedValue> boxed_values;

double box(Box kind, std::string text, bool equals_by_spelling = false,
           bool keeps_spelling = true) {
  boxed_values.push_back({std::move(text), equals_by_spelling, keeps_spelling});
  return std::bit_cast<double>(static_cast<std::uint64_t>(kind) << box_shift |
                               (boxed_values.size() - 1));
}

bool is_boxed(Box kind, double value) {
  return std::bit_cast<std::uint64_t>(value) >> box_shift == static_cast<std::uint64_t>(kind);
}

const BoxedValue& content_of(double value) {
  return boxed_values.at(std::bit_cast<std::uint64_t>(value) & 0xffffffffU);
}

const std::string& unbox(double value) { return content_of(value).text; }

double without_spelling(double value) {
  return is_boxed(Box::written_number, value) ? finite_number(unbox(value)).value() : value;
}

// The fault of computing with a boxed value.
double fault_of(double value) {
  if (is_boxed(Box::fault, value)) return value;
  return box(Box::fault, fmt::format("\"{}\" is a text, which only == and != take", unbox(value)));
}

double finite_or_fault(double value) {
  return std::isfinite(value) ? value
                              : box(Box::fault, "the result is no number (a division by zero?)");
}

template <typename Operation>
double on_numbers(double left, double right) {
  left = without_spelling(left);
  right = without_spelling(right);
  if (std::isnan(left)) return fault_of(left);
  if (std::isnan(right)) return fault_of(right);
  return finite_or_fault(Operation()(left, right));
}

template <typename Operation>
double on_number(double value) {
  value = without_spelling(value);
  return std::isnan(value) ? fault_of(value) : finite_or_fault(Operation()(value));
}

template <typename Operation>
double on_list(const double* values, int count) {
  double result = values[0];
  for (int i = 0; i < count; ++i) result = on_numbers<Operation>(result, values[i]);
  return result;
}

// The sign is a part of a number's spelling.
double negative_of(double value) {
  if (!is_boxed(Box::written_number, value) || without_spelling(value) <= 0 ||
      unbox(value).starts_with('+')) {
    return on_number<std::negate<>>(value);
  }
  const BoxedValue positive = content_of(value);
  return box(Box::written_number, "-" + positive.text, positive.equals_by_spelling,
             positive.keeps_spelling);
}

// 1, 0 or a fault.
double truth_of(double value) {
  if (is_boxed(Box::fault, value)) return value;
  if (!is_boxed(Box::text, value)) return without_spelling(value) != 0 ? 1 : 0;
  const std::string& text = unbox(value);
  for (const char* word : {"true", "True", "yes", "on"})
    if (text == word) return 1;
  for (const char* word : {"false", "False", "no", "off", ""})
    if (text == word) return 0;
  return box(Box::fault, fmt::format("\"{}\" is neither true nor false; compare it with ==", text));
}

double negation_of(double value) {
  const double truth = truth_of(value);
  return std::isnan(truth) ? truth : 1 - truth;
}

double equality_of(double left, double right) {
  if (is_boxed(Box::fault, left)) return left;
  if (is_boxed(Box::fault, right)) return right;
  if (std::isnan(left) && std::isnan(right) &&
      (content_of(left).equals_by_spelling || content_of(right).equals_by_spelling)) {
    return unbox(left) == unbox(right) ? 1 : 0;
  }
  left = without_spelling(left);
  right = without_spelling(right);
  if (std::isnan(left) && std::isnan(right)) return unbox(left) == unbox(right) ? 1 : 0;
  if (std::isnan(left)) return finite_number(unbox(left)) == right ? 1 : 0;
  if (std::isnan(right)) return finite_number(unbox(right)) == left ? 1 : 0;
  return left == right ? 1 : 0;
}

double throw_if_fault(double value) {
  if (is_boxed(Box::fault, value)) throw std::runtime_error(unbox(value));
  return value;
}

// muparser's ?: takes any NaN for true, so each `?` gets this operator in front of it.
constexpr char condition_operator = '$';

void define_language(mu::Parser& parser) {
  parser.EnableBuiltInOprt(false);  // among them `=`
  parser.EnableOptimizer(false);    // it would keep boxes beyond one evaluation
  parser.ClearFun();
  parser.ClearConst();
  parser.ClearInfixOprt();

  parser.DefineOprt(
      {condition_operator}, [](double a, double) { return throw_if_fault(truth_of(a)); }, 1);
  parser.DefineOprt(
      "||", [](double a, double b) { return truth_of(truth_of(a) == 0 ? b : a); }, 2);
  parser.DefineOprt(
      "&&", [](double a, double b) { return truth_of(truth_of(a) == 1 ? b : a); }, 3);
  parser.DefineOprt("==", equality_of, 4);
  parser.DefineOprt(
      "!=", [](double a, double b) { return negation_of(equality_of(a, b)); }, 4);
  parser.DefineOprt("<", on_numbers<std::less<>>, 5);
  parser.DefineOprt("<=", on_numbers<std::less_equal<>>, 5);
  parser.DefineOprt(">", on_numbers<std::greater<>>, 5);
  parser.DefineOprt(">=", on_numbers<std::greater_equal<>>, 5);
  parser.DefineOprt("+", on_numbers<std::plus<>>, 6);
  parser.DefineOprt("-", on_numbers<std::minus<>>, 6);
  parser.DefineOprt("*", on_numbers<std::multiplies<>>, 7);
  parser.DefineOprt("/", on_numbers<std::divides<>>, 7);

  const auto remainder = [](double a, double b) { return std::fmod(a, b); };
  const auto power = [](double a, double b) { return std::pow(a, b); };
  parser.DefineOprt("%", on_numbers<decltype(remainder)>, 7);
  parser.DefineInfixOprt("-", negative_of, 8);
  parser.DefineInfixOprt("!", negation_of, 8);
  parser.DefineOprt("^", on_numbers<decltype(power)>, 9, mu::oaRIGHT);

  const auto least = [](double a, double b) { return std::min(a, b); };
  const auto greatest = [](double a, double b) { return std::max(a, b); };
  const auto absolute = [](double a) { return std::abs(a); };
  const auto down = [](double a) { return std::floor(a); };
  const auto up = [](double a) { return std::ceil(a); };
  const auto nearest = [](double a) { return std::round(a); };
  const auto root = [](double a) { return std::sqrt(a); };
  const auto logarithm = [](double a) { return std::log2(a); };
  parser.DefineFun("min", on_list<decltype(least)>);
  parser.DefineFun("max", on_list<decltype(greatest)>);
  parser.DefineFun("abs", on_number<decltype(absolute)>);
  parser.DefineFun("floor", on_number<decltype(down)>);
  parser.DefineFun("ceil", on_number<decltype(up)>);
  parser.DefineFun("round", on_number<decltype(nearest)>);
  parser.DefineFun("sqrt", on_number<decltype(root)>);
  parser.DefineFun("log2", on_number<decltype(logarithm)>);
}

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
}

// Of a name, or of a number with the sign of its exponent.
std::size_t end_of_word(std::string_view text, std::size_t start) {
  const bool is_number = text[start] == '.' || is_digit_at(text, start);
  const auto is_sign_of_exponent = [&](std::size_t at) {
    return is_number && (text[at] == '+' || text[at] == '-') &&
           (text[at - 1] == 'e' || text[at - 1] == 'E') && is_digit_at(text, at + 1);
  };
  std::size_t end = start + 1;
  while (end < text.size() &&
         (is_name_character(text[end]) || text[end] == '.' || is_sign_of_exponent(end))) {
    ++end;
  }
  return end;
}

}  // namespace

struct Expression::Compiled {
  // A variable of the parser.
  struct Operand {
    enum class Kind { parameter, text, number };

    std::string text;
    Kind kind = Kind::parameter;
    double value = 0;
  };

  std::mutex mutex;
  mu::Parser parser;
  std::deque<Operand> operands;
  std::vector<std::string> names;

  std::string add_operand(std::string_view text, Operand::Kind kind) {
    if (kind == Operand::Kind::parameter && std::ranges::find(names, text) == names.end())
      names.emplace_back(text);
    operands.push_back({std::string(text), kind});
    std::string variable = fmt::format("_{}", operands.size() - 1);
    parser.DefineVar(variable, &operands.back().value);
    return variable;
  }

  // The text with a variable in place of each name, number and quoted text.
  std::string translate(std::string_view text) {
    std::string formula;
    for (std::size_t i = 0; i < text.size();) {
      const char c = text[i];
      std::size_t end = i + 1;
      if (c == '\'' || c == '"') {
        end = text.find(c, end);
        if (end == std::string_view::npos) throw std::runtime_error("a quote is never closed");
        formula +=
            fmt::format(" {} ", add_operand(text.substr(i + 1, end - i - 1), Operand::Kind::text));
        ++end;
      } else if (is_name_character(c) || (c == '.' && is_digit_at(text, end))) {
        end = end_of_word(text, i);
        const std::size_t next = text.find_first_not_of(' ', end);
        formula += translate_word(text.substr(i, end - i), next < text.size() && text[next] == '(');
        if (next < text.size() && text[next] == '(') end = next;
      } else if (c == '?') {
        formula += fmt::format(" {} 0 ?", condition_operator);
      } else if (c == '=' && text.substr(end, 1) != "=" &&
                 text.substr(i == 0 ? 0 : i - 1, i == 0 ? 0 : 1).find_first_of("=!<>") != 0) {
        throw std::runtime_error(R"("=" compares nothing (did you mean "=="?))");
      } else if (std::string_view("+-*/%^<>=!&|:(),. \t\r\n").find(c) == std::string_view::npos) {
        throw std::runtime_error(fmt::format("unexpected character at column {}", i + 1));
      } else {
        formula += c;
      }
      i = end;
    }
    return formula;
  }

  std::string translate_word(std::string_view word, bool is_called) {
    if (word == "and" || word == "or" || word == "not")
      throw std::runtime_error(fmt::format("\"{}\" is no operator: write &&, || or !", word));
    if (word[0] == '.' || is_digit_at(word, 0)) {
      if (finite_number(word)) return fmt::format(" {} ", add_operand(word, Operand::Kind::number));
      if (word.find_first_not_of("0123456789.eE") == std::string_view::npos)
        return std::string(word);
      throw std::runtime_error(fmt::format("\"{}\" is no number; put a text in quotes", word));
    }
    if (!is_called) {
      const bool is_text = word == "true" || word == "false";
      return add_operand(word, is_text ? Operand::Kind::text : Operand::Kind::parameter);
    }
    if (!parser.GetFunDef().contains(std::string(word)))
      throw std::runtime_error(fmt::format(
          "unknown function \"{}\" (there are min, max, abs, floor, ceil, round, sqrt, log2)",
          word));
    return std::string(word);
  }

  std::string describe(const mu::ParserError& error) const {
    std::string token = error.GetToken();
    if (error.GetCode() == mu::ecUNEXPECTED_VAR && token.starts_with('_'))
      token = operands.at(stoul(token.substr(1))).text;
    switch (error.GetCode()) {
      case mu::ecUNEXPECTED_VAR:
      case mu::ecUNEXPECTED_VAL:
        return fmt::format("an operator is missing before \"{}\"", token);
      case mu::ecUNEXPECTED_EOF:
        return "the expression ends too early";
      case mu::ecUNASSIGNABLE_TOKEN:
      case mu::ecUNEXPECTED_OPERATOR:
        return fmt::format("unexpected \"{}\"", token.substr(0, token.find_first_of(" _")));
      default:
        // The position counts in the translated text.
        return error.GetMsg().substr(0, error.GetMsg().find(" at "));
    }
  }

  double run(const Parameters& parameters, const std::vector<std::string>& by_spelling) {
    const std::scoped_lock lock(mutex);
    boxed_values.clear();
    for (Operand& operand : operands) {
      if (operand.kind != Operand::Kind::parameter) {
        const bool is_text = operand.kind == Operand::Kind::text;
        // In a formula, 1e6 is short for a count that a program wants in digits.
        const bool has_exponent = operand.text.find_first_of("eE") != std::string::npos;
        operand.value =
            box(is_text ? Box::text : Box::written_number, operand.text, is_text, !has_exponent);
        continue;
      }
      const Parameter* found = find_parameter(parameters, operand.text);
      if (found == nullptr)
        throw std::runtime_error(fmt::format("unknown name \"{}\"", operand.text));
      operand.value = box(number_of(*found) ? Box::written_number : Box::text, found->text,
                          std::ranges::count(by_spelling, operand.text) > 0);
    }
    return throw_if_fault(parser.Eval());
  }
};

Expression::Expression(std::string_view text) : compiled_(std::make_shared<Compiled>()) {
  try {
    define_language(compiled_->parser);
    compiled_->parser.SetExpr(compiled_->translate(text));
    compiled_->parser.GetUsedVar();  // parses without evaluating
  } catch (const mu::ParserError& error) {
    throw std::runtime_error(compiled_->describe(error));
  }
  if (compiled_->parser.GetNumResults() != 1)
    throw std::runtime_error("a comma may only stand between a function's arguments");
}

const std::vector<std::string>& Expression::names() const { return compiled_->names; }

Parameter Expression::evaluate(const Parameters& parameters,
                               const std::vector<std::string>& by_spelling) const {
  double value = compiled_->run(parameters, by_spelling);
  if (is_boxed(Box::text, value)) return {"", unbox(value), false};
  if (is_boxed(Box::written_number, value) && content_of(value).keeps_spelling)
    return {"", unbox(value), true};
  value = without_spelling(value);
  // Fifteen digits make 0.1 * 3 read 0.3; adding 0 makes -0 read 0.
  return {"",
          value == std::floor(value) ? fmt::format("{:.0f}", value + 0.0)
                                     : fmt::format("{:.15g}", value),
          true};
}

bool Expression::holds(const Parameters& parameters,
                       const std::vector<std::string>& by_spelling) const {
  return throw_if_fault(truth_of(compiled_->run(parameters, by_spelling))) == 1;
}

}  // namespace results
