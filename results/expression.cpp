#include "results/expression.h"

#include <fmt/format.h>
#include <mpParser.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <stdexcept>

#include "results/parameters.h"

// muparserx parses and evaluates. The operators are ours, since its own know nothing of spellings,
// divide by zero in silence, and take only `true` and `false` as conditions.
namespace results {
namespace {

// A parameter, or a number or text in the expression. It remembers how it was written.
struct Operand : mup::Value {
  std::string spelling;
  bool equals_by_spelling = false;
  bool keeps_spelling = true;
  bool is_null = false;
  bool is_switch = false;
  bool is_unmeasured = false;

  void set(const std::string& text, std::optional<double> number) {
    spelling = text;
    number ? Value::operator=(*number) : Value::operator=(text);
  }
};

constexpr const char* unmeasured_failure = "a value was not measured";

// Returns null for a computed value. An operator only ever computes a text to say why it failed,
// and that failure is thrown here, once the value is used: `size != 'auto' && size > 8` has none.
const Operand* operand_in(const mup::IValue& value) {
  if (value.IsVariable())
    return static_cast<const Operand*>(static_cast<const mup::Variable&>(value).GetPtr());
  if (value.IsString()) throw std::runtime_error(value.GetString());
  return nullptr;
}

// Tells whether the value is a number that was not measured, or is computed from one.
bool rests_on_unmeasured(const mup::IValue& value) {
  if (value.IsVariable()) return operand_in(value)->is_unmeasured;
  return value.IsString() && value.GetString() == unmeasured_failure;
}

// Says why a text cannot be computed with.
std::string failure_of(const mup::IValue& text) {
  if (rests_on_unmeasured(text)) return unmeasured_failure;
  if (!text.IsVariable()) return text.GetString();
  if (operand_in(text)->is_null) return "null is no number; test for it first, with == null";
  return fmt::format("\"{}\" is a text, which only == and != take", text.GetString());
}

bool truth_of(const mup::IValue& value) {
  if (rests_on_unmeasured(value)) throw std::runtime_error(unmeasured_failure);
  if (operand_in(value) == nullptr || !value.IsString()) return value.GetFloat() != 0;
  const std::string& text = value.GetString();
  if (const auto is_on = switch_in(text)) return *is_on;
  if (text == "yes" || text == "on") return true;
  if (text == "no" || text == "off" || text.empty() || operand_in(value)->is_null) return false;
  throw std::runtime_error(
      fmt::format("\"{}\" is neither true nor false; compare it with ==", text));
}

bool are_equal(const mup::IValue& left, const mup::IValue& right) {
  if (rests_on_unmeasured(left) || rests_on_unmeasured(right))
    throw std::runtime_error(unmeasured_failure);
  const Operand* a = operand_in(left);
  const Operand* b = operand_in(right);
  if (a != nullptr && b != nullptr &&
      (a->equals_by_spelling || b->equals_by_spelling || (a->IsString() && b->IsString())))
    return a->spelling == b->spelling;
  const auto number = [](const mup::IValue& value) {
    return value.IsString() ? finite_number(value.GetString()) : value.GetFloat();
  };
  return number(left) == number(right);
}

// The arguments of an operator or function. The result may take the place of the first.
using Values = std::span<const mup::ptr_val_type>;
using Action = std::function<void(mup::ptr_val_type& result, Values)>;

template <typename Kind>
class Operation : public Kind {
 public:
  template <typename... Syntax>
  explicit Operation(Action action, Syntax... syntax)
      : Kind(syntax...), action_(std::move(action)) {}

  void Eval(mup::ptr_val_type& result, const mup::ptr_val_type* values, int count) override {
    action_(result, Values(values, count));
  }
  const char* GetDesc() const override { return ""; }
  mup::IToken* Clone() const override { return new Operation(*this); }

 private:
  Action action_;
};

// Makes the action of an operator or function that takes only numbers.
template <typename Compute>
Action on_numbers(Compute compute) {
  return [compute](mup::ptr_val_type& result, Values values) {
    const auto text = std::ranges::find_if(values, [](const auto& v) { return v->IsString(); });
    if (text != values.end()) {
      *result = failure_of(**text);
    } else if (const double number = compute(values); std::isfinite(number)) {
      *result = number;
    } else {
      *result = std::string("the result is no number (a division by zero?)");
    }
  };
}

template <typename Compute>
Action on_two_numbers(Compute compute) {
  return on_numbers([compute](Values v) { return compute(v[0]->GetFloat(), v[1]->GetFloat()); });
}

// Makes the action of an operator that takes texts too, and gives 1 or 0.
Action deciding(bool (*decide)(Values)) {
  return [decide](mup::ptr_val_type& result, Values values) {
    try {
      *result = decide(values) ? 1.0 : 0.0;
    } catch (const std::runtime_error& error) {
      *result = std::string(error.what());
    }
  };
}

// The right side may settle || and && where the left one was not measured.
bool either_side_is(bool wanted, Values sides) {
  if (rests_on_unmeasured(*sides[0]) && truth_of(*sides[1]) == wanted) return true;
  return truth_of(*sides[0]) == wanted || truth_of(*sides[1]) == wanted;
}

// The sign is a part of a number's spelling, so -2.10 stays as it was written.
Action negating() {
  return [negative = Operand(), negate = on_numbers([](Values v) { return -v[0]->GetFloat(); })](
             mup::ptr_val_type& result, Values values) mutable {
    const mup::IValue& value = *values[0];
    if (!value.IsVariable() || value.IsString() || value.GetFloat() <= 0 ||
        operand_in(value)->spelling.starts_with('+'))
      return negate(result, values);
    negative = *operand_in(value);
    negative.set("-" + negative.spelling, -value.GetFloat());
    result.Reset(new mup::Variable(&negative));
  };
}

void define_language(mup::ParserX& parser) {
  const auto binary = [&](const char* name, int precedence, const Action& action) {
    parser.DefineOprt(mup::TokenPtr<mup::IOprtBin>(new Operation<mup::IOprtBin>(
        action, name, precedence, *name == '^' ? mup::oaRIGHT : mup::oaLEFT)));
  };
  // `a ? b : c` is given to the parser as `a $ a ? b : c`, since its `?` takes only a boolean.
  binary("$", 1, [](mup::ptr_val_type& result, Values v) { *result = truth_of(*v[0]); });
  binary("||", 2, deciding([](Values v) { return either_side_is(true, v); }));
  binary("&&", 3, deciding([](Values v) { return !either_side_is(false, v); }));
  binary("==", 4, deciding([](Values v) { return are_equal(*v[0], *v[1]); }));
  binary("!=", 4, deciding([](Values v) { return !are_equal(*v[0], *v[1]); }));
  binary("<", 5, on_two_numbers(std::less()));
  binary("<=", 5, on_two_numbers(std::less_equal()));
  binary(">", 5, on_two_numbers(std::greater()));
  binary(">=", 5, on_two_numbers(std::greater_equal()));
  binary("+", 6, on_two_numbers(std::plus()));
  binary("-", 6, on_two_numbers(std::minus()));
  binary("*", 7, on_two_numbers(std::multiplies()));
  binary("/", 7, on_two_numbers(std::divides()));
  binary("%", 7, on_two_numbers([](double a, double b) { return std::fmod(a, b); }));
  parser.DefineInfixOprt(new Operation<mup::IOprtInfix>(negating(), "-", 8));
  parser.DefineInfixOprt(
      new Operation<mup::IOprtInfix>(deciding([](Values v) { return !truth_of(*v[0]); }), "!", 8));
  binary("^", 9, on_two_numbers([](double a, double b) { return std::pow(a, b); }));

  const auto of_one = [&](const char* name, double (*compute)(double)) {
    parser.DefineFun(new Operation<mup::ICallback>(
        on_numbers([compute](Values v) { return compute(v[0]->GetFloat()); }), mup::cmFUNC, name));
  };
  const auto of_many = [&](const char* name, double (*choose)(double, double)) {
    const auto compute = [choose](Values values) {
      double chosen = values[0]->GetFloat();
      for (const auto& value : values) chosen = choose(chosen, value->GetFloat());
      return chosen;
    };
    parser.DefineFun(new Operation<mup::ICallback>(on_numbers(compute), mup::cmFUNC, name, -1));
  };
  of_many("min", ::fmin);
  of_many("max", ::fmax);
  of_one("abs", ::fabs);
  of_one("floor", ::floor);
  of_one("ceil", ::ceil);
  of_one("round", ::round);
  of_one("sqrt", ::sqrt);
  of_one("log2", ::log2);
}

}  // namespace

struct Expression::Compiled {
  std::mutex mutex;
  std::deque<Operand> operands;  // the parser's variables, named _0, _1...
  mup::ParserX parser{0};
  std::vector<std::string> names;
  bool spells_a_fraction = false;
  std::vector<std::pair<std::string, Operand*>> parameters;

  std::string add_operand(const std::string& text, std::optional<double> number = {}) {
    std::string variable = fmt::format("_{}", operands.size());
    Operand& operand = operands.emplace_back();
    operand.set(text, number);
    operand.equals_by_spelling = !number;
    // In a formula, 1e6 is short for a count that a program wants in digits.
    operand.keeps_spelling = !number || text.find_first_of("eE") == std::string::npos;
    parser.DefineVar(variable, mup::Variable(&operand));
    return variable;
  }

  std::string translate_word(const std::string& word, bool is_called) {
    if (word == "and" || word == "or" || word == "not")
      throw std::runtime_error(fmt::format("\"{}\" is no operator: write &&, || or !", word));
    if (word.find_first_of(".0123456789") == 0) {
      spells_a_fraction = spells_a_fraction || word.find_first_of(".-") != std::string::npos;
      if (const auto number = finite_number(word)) return add_operand(word, number);
      throw std::runtime_error(fmt::format("\"{}\" is no number; put a text in quotes", word));
    }
    if (is_called && parser.IsFunDefined(word)) return word;
    if (is_called)
      throw std::runtime_error(fmt::format(
          "unknown function \"{}\" (there are min, max, abs, floor, ceil, round, sqrt, log2)",
          word));
    std::string variable = add_operand(word);
    Operand& operand = operands.back();
    operand.is_null = word == "null";
    operand.is_switch = word == "true" || word == "false";
    if (operand.is_null || operand.is_switch) return variable;
    if (std::ranges::count(names, word) == 0) names.push_back(word);
    parameters.emplace_back(word, &operand);
    return variable;
  }

  // Returns the text with a variable in place of each name, number and quoted text.
  std::string translate(std::string_view text) {
    static const RE2 token(
        R"(('[^']*'|"[^"]*")|(\.?\d(?:[eE][-+]\d|[\w.])*|\w[\w.]*)(\s*\(\s*\)?)?)"
        R"(|([=!<>]=|[-+*/%^<>!&|:(),]|\s)|(.))",
        RE2::Latin1);
    std::string formula;
    std::string quoted;
    std::string word;
    std::string call;
    std::string sign;
    std::string other;
    for (re2::StringPiece rest(text);
         RE2::Consume(&rest, token, &quoted, &word, &call, &sign, &other);) {
      if (!quoted.empty()) {
        formula += fmt::format(" {} ", add_operand(quoted.substr(1, quoted.size() - 2)));
      } else if (!word.empty()) {
        formula +=
            fmt::format(" {} {}", translate_word(word, !call.empty()), call.empty() ? "" : "(");
        if (call.ends_with(')')) throw std::runtime_error("too few arguments for " + word);
      } else if (!sign.empty()) {
        formula += sign[0] <= ' ' ? " " : sign;
      } else if (other == "?") {
        formula += " $ _0 ?";
      } else {
        if (other == "=") throw std::runtime_error(R"("=" compares nothing (did you mean "=="?))");
        if (other == "'" || other == "\"") throw std::runtime_error("a quote is never closed");
        throw std::runtime_error(
            fmt::format("unexpected character at column {}", text.size() - rest.size()));
      }
    }
    return formula;
  }

  // The parser's own messages speak of the translated text.
  std::string describe(const mup::ParserError& error) const {
    const std::string& token = error.GetToken();
    switch (error.GetCode()) {
      case mup::ecUNEXPECTED_VAR:
        return fmt::format("an operator is missing before \"{}\"",
                           operands.at(stoul(token.substr(1))).spelling);
      case mup::ecUNEXPECTED_EOF:
        return operands.empty() ? "the expression is empty" : "the expression ends too early";
      case mup::ecUNEXPECTED_COMMA:
        return "a comma may only stand between a function's arguments";
      case mup::ecUNASSIGNABLE_TOKEN:
      case mup::ecUNEXPECTED_OPERATOR:
        return fmt::format("unexpected \"{}\"",
                           token == "$" ? "?" : token.substr(0, token.find(' ')));
      default:
        return error.GetMsg().substr(0, error.GetMsg().find(" at position"));
    }
  }

  // The result lasts until the next run.
  const mup::IValue& run(const Parameters& values, const std::vector<std::string>& by_spelling) {
    static const Parameter lacking{.text = "null", .is_null = true};
    for (const auto& [name, operand] : parameters) {
      const Parameter* found = find_parameter(values, name);
      if (found == nullptr && find_parameter(values, name.substr(0, name.find('.'))) != nullptr)
        found = &lacking;
      if (found == nullptr) throw std::runtime_error(fmt::format("unknown name \"{}\"", name));
      operand->set(found->text, number_of(*found));
      operand->is_null = found->is_null;
      operand->is_switch = found->is_switch;
      operand->is_unmeasured = found->is_number && found->text.empty();
      operand->equals_by_spelling = std::ranges::count(by_spelling, name) > 0;
    }
    try {
      return parser.Eval();
    } catch (const mup::ParserError& error) {
      throw std::runtime_error(describe(error));
    }
  }
};

Expression::Expression(std::string_view text) : compiled_(std::make_shared<Compiled>()) {
  try {
    define_language(compiled_->parser);
    compiled_->parser.SetExpr(compiled_->translate(text));
    compiled_->parser.GetExprVar();  // parses without evaluating
  } catch (const mup::ParserError& error) {
    throw std::runtime_error(compiled_->describe(error));
  }
}

const std::vector<std::string>& Expression::names() const { return compiled_->names; }

bool Expression::spells_a_fraction() const { return compiled_->spells_a_fraction; }

Parameter Expression::evaluate(const Parameters& parameters,
                               const std::vector<std::string>& by_spelling) const {
  const std::scoped_lock lock(compiled_->mutex);
  const mup::IValue& result = compiled_->run(parameters, by_spelling);
  if (const Operand* operand = operand_in(result); operand != nullptr && operand->keeps_spelling)
    return {"", operand->spelling, !operand->IsString(), operand->is_null, operand->is_switch};
  const double value = result.GetFloat();
  // Fifteen digits make 0.1 * 3 read 0.3.
  if (value != std::floor(value)) return {"", fmt::format("{:.15g}", value), true};
  // Printing an integer is several times quicker, and makes -0 read 0.
  if (std::abs(value) < 1e18) return {"", std::to_string(std::llround(value)), true};
  return {"", fmt::format("{:.0f}", value), true};
}

bool Expression::holds(const Parameters& parameters,
                       const std::vector<std::string>& by_spelling) const {
  const std::scoped_lock lock(compiled_->mutex);
  return truth_of(compiled_->run(parameters, by_spelling));
}

}  // namespace results
