#include "program/statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/words.h"
#include "program/expressions.h"

namespace halation::program {
namespace {

/// A shorter loop is written out, which lets its turns share tiles and stream.
constexpr int most_written_turns = 64, most_written_images = 1024;

class StatementParser {
public:
    StatementParser(Program& program, const std::map<std::string, double>& values)
        : program_(program),
          values_(values),
          scanner_(program.text),
          expressions_(scanner_, program),
          names_(expressions_.names) {}

    void read_all() {
        add_input("in", 0);
        read_lines(std::nullopt);
        if (last_name_.empty() && program_.outputs.empty()) {
            scanner_.fail(scanner_.position(), "the program defines no image; end it with a line such as 'out = in'");
        }
        if (program_.outputs.empty()) {
            add_output(last_name_, scanner_.position());
        }
    }

private:
    /// Up to the end of the text, or of the loop that starts at this position.
    void read_lines(std::optional<std::size_t> loop) {
        for (scanner_.skip_empty_lines(); !scanner_.is_at_end(); scanner_.skip_empty_lines()) {
            const std::size_t position = scanner_.position();
            if (!starts_definition(scanner_) && scanner_.take_word("end")) {
                loop ? void() : scanner_.fail(position, "this 'end' has no 'for' before it");
                return;
            }
            read_statement();
            expect_line_end();
        }
        if (loop) {
            scanner_.context = {};
            scanner_.fail(*loop, "this loop has no 'end'; put one on a line after it");
        }
    }

    void expect_line_end() {
        if (!scanner_.is_at_line_end()) {
            scanner_.fail_expecting("an operator or the end of the line");
        }
    }

    void read_statement() {
        const std::size_t position = scanner_.position();
        const std::string_view word = starts_definition(scanner_) ? "" : scanner_.next_name();
        if (starts_definition(scanner_)) {
            read_definition();
        } else if (std::ranges::count(statement_words, word) == 0) {
            scanner_.fail(position, fmt::format("a line must be 'NAME = VALUE', or start with one of {}{}",
                                                fmt::join(statement_words, ", "), did_you_mean(word, statement_words)));
        } else if (scanner_.take_word("for")) {
            read_loop(position);
        } else if (scanner_.take_word("def")) {
            const std::string name = expressions_.read_new_name(loops_ > 0);
            names_.declare(name, expressions_.read_function(name));
        } else if (scanner_.take_word("border")) {
            read_border();
        } else if (scanner_.take_word("interpolate")) {
            read_interpolation();
        } else if (loops_ > 0) {
            scanner_.fail(position, fmt::format("'{}' holds for the whole program; put it outside the loop", word));
        } else if (scanner_.take_word("param")) {
            read_param();
        } else if (scanner_.take_word("input")) {
            add_input(read_plain_name(), position);
        } else if (scanner_.take_word("output")) {
            read_output();
        } else if (scanner_.take_word("version")) {
            read_version();
        }
    }

    /// For what callers and C functions know by its name.
    std::string read_plain_name() {
        const std::size_t position = scanner_.position();
        std::string name = expressions_.read_new_name();
        if (name.ends_with(']')) {
            scanner_.fail(position, "this name cannot have an index");
        }
        return name;
    }

    void check_definitions(double count, std::size_t position) const {
        if (count > max_definitions) {
            scanner_.fail(
                position,
                fmt::format(
                    "{}this is past the limit of {} definitions{}", loops_ > 0 ? "written out, " : "", max_definitions,
                    loops_ > 0
                        ? "; a loop stays a loop if it uses no index, and its images keep their sizes and channels"
                        : ""));
        }
    }

    void read_definition() {
        const std::size_t position = scanner_.position();
        const std::string name = expressions_.read_new_name(loops_ > 0);
        if (scanner_.take("(") &&
            !(scanner_.take_word("x") && scanner_.take(",") && scanner_.take_word("y") && scanner_.take(")"))) {
            scanner_.fail(scanner_.position(), fmt::format("a definition is for all pixels and channels; write {0}(x, "
                                                           "y) or just {0}, or 'def' before a function",
                                                           name));
        }
        scanner_.expect("=", "'='");
        const Meaning value = expressions_.read_value(name);
        definitions_ += value.kind == Meaning::Kind::image ? 1 : 0;
        check_definitions(definitions_, position);
        names_.declare(name, value);
        last_name_ = name;
    }

    /// A loop that is being read.
    struct Loop {
        std::size_t position = 0, body = 0;
        std::string counter;
        int first = 0, step = 1, turns = 1;
        /// Of the loops around it.
        std::string counters;
    };

    void check_turns(double count, std::size_t position) const {
        if (count > max_turns) {
            scanner_.fail(position, fmt::format("this is past the limit of {} turns of loops in all", max_turns));
        }
    }

    void read_turn(const Loop& loop, int turn) {
        check_turns(++turns_, loop.position);
        const int index = loop.first + turn * loop.step;
        names_.declare(loop.counter, Meaning{Meaning::Kind::counter, index});
        scanner_.context.counters =
            fmt::format("{}{}{} = {}", loop.counters, loop.counters.empty() ? "" : ", ", loop.counter, index);
        scanner_.go_to(loop.body);
        read_lines(loop.position);
        names_.declare(loop.counter, std::nullopt);
        scanner_.context.counters = loop.counters;
    }

    void read_loop(std::size_t position) {
        constexpr int farthest = 1 << 30;
        if (++loops_ > max_nesting) {
            scanner_.fail(position, fmt::format("this is nested past the limit of {} levels", max_nesting));
        }
        Loop loop{.position = position, .counter = read_plain_name(), .counters = scanner_.context.counters};
        scanner_.expect("=", "'=' and a range such as 1..10");
        loop.first = expressions_.whole_number("a loop's start", -farthest, farthest);
        scanner_.expect("..", "'..' and the loop's end");
        const int last = expressions_.whole_number("a loop's end", -farthest, farthest);
        expect_line_end();
        check_turns(turns_ + std::abs(1.0 * last - loop.first) + 1, position);
        loop.turns = std::abs(last - loop.first) + 1;
        loop.step = last < loop.first ? -1 : 1;
        loop.body = scanner_.position();

        // Two turns give the names their shapes, and show what each further turn does.
        expressions_.used_counters.erase(loop.counter);
        read_turn(loop, 0);
        const int moment = names_.now(), turns_before = turns_, definitions_before = definitions_;
        const std::size_t images_before = program_.definitions.size();
        int turn = 1;
        if (const int left = loop.turns - 2; left >= 0) {
            read_turn(loop, turn++);
            const bool repeats_itself = !expressions_.used_counters.contains(loop.counter);
            const int inner_turns = turns_ - turns_before;
            check_turns(turns_ + 1.0 * left * (repeats_itself ? inner_turns : 1), position);
            const bool is_long = loop.turns > most_written_turns ||
                                 (program_.definitions.size() - images_before) * loop.turns > most_written_images;
            const int inner_definitions = definitions_ - definitions_before;
            std::vector<std::string> carried = names_.changed_since(moment);
            while (repeats_itself && is_long && loop.turns - turn > 1 && !program_.options.writes_out_loops &&
                   are_images(carried)) {
                if (keep_as_loop(loop, turn++, carried)) {
                    turns_ += (loop.turns - turn) * inner_turns;
                    turn = loop.turns;
                }
            }
            if (inner_turns == 1) {
                check_definitions(definitions_ + 1.0 * (loop.turns - turn) * inner_definitions, position);
            }
        }
        while (turn < loop.turns) {
            read_turn(loop, turn++);
        }
        --loops_;
    }

    [[nodiscard]] bool are_images(const std::vector<std::string>& names) const {
        return std::ranges::all_of(names, [&](const std::string& name) {
            return names_.find(name).value_or(Meaning{}).kind == Meaning::Kind::image;
        });
    }

    /// Reads one turn, which stands for all the rest if it changes only the names that are `carried`. If not, it stays
    /// an ordinary turn, and the further names are added to them.
    bool keep_as_loop(const Loop& loop, int turn, std::vector<std::string>& carried) {
        const auto image_named = [&](const std::string& name) {
            return expressions_.image_of(names_.find(name).value_or(Meaning{}));
        };
        const auto define = [&](const Definition& definition) {
            const int index = expressions_.add(definition);
            names_.declare(definition.name, Meaning{Meaning::Kind::image, index});
        };
        const int first = static_cast<int>(program_.definitions.size());
        for (const std::string& name : carried) {
            define({.kind = Definition::Kind::turn_start,
                    .name = name,
                    .position = loop.position,
                    .source = image_named(name)});
        }
        const int moment = names_.now(), count = static_cast<int>(carried.size());
        read_turn(loop, turn);
        for (const std::string& name : names_.changed_since(moment)) {
            std::ranges::count(carried, name) == 0 ? carried.push_back(name) : void();
        }
        if (std::ssize(carried) > count || !are_images(carried)) {
            for (Definition& start : std::span(program_.definitions).subspan(first, count)) {
                start.kind = Definition::Kind::formula;
                start.expressions = start.reads = {program_.graph.read({start.source})};
            }
            return false;
        }
        for (int place = 0; place < std::ssize(carried); ++place) {
            const int next = image_named(carried[place]);
            program_.definitions[first + place].next = next;
        }
        for (int place = 0; place < std::ssize(carried); ++place) {
            define({.kind = Definition::Kind::loop_result,
                    .name = carried[place],
                    .position = loop.position,
                    .source = first + place,
                    .turns = loop.turns - turn,
                    .place = place});
        }
        return true;
    }

    void read_param() {
        const std::size_t position = scanner_.position();
        if (std::ssize(program_.params) == max_params) {
            scanner_.fail(position, fmt::format("this is past the limit of {} params", max_params));
        }
        Param param{read_plain_name()};
        scanner_.expect("=", "'=' and the param's default");
        const double usual = expressions_.read_constant("a param");
        param.value = values_.contains(param.name) ? values_.at(param.name) : usual;
        if (scanner_.take_word("within")) {
            const double low = expressions_.read_constant("a param's least value");
            scanner_.expect("..", "'..' and the param's greatest value");
            const double high = expressions_.read_constant("a param's greatest value");
            param.range = {low, high};
            for (const double value : {usual, param.value}) {
                if (value < low || value > high) {
                    scanner_.fail(position, fmt::format("{} must be within {}..{}, not {}", in_quotes(param.name), low,
                                                        high, value));
                }
            }
        }
        names_.declare(param.name, Meaning{Meaning::Kind::param, static_cast<int>(program_.params.size())});
        program_.params.push_back(param);
    }

    void add_input(const std::string& name, std::size_t position) {
        if (std::ssize(program_.inputs) > max_further_images) {
            scanner_.fail(position, fmt::format("this is past the limit of {} further images", max_further_images));
        }
        program_.inputs.push_back(
            expressions_.add({.kind = Definition::Kind::input, .name = name, .position = position}));
        names_.declare(name, Meaning{Meaning::Kind::image, program_.inputs.back()});
    }

    void add_output(const std::string& name, std::size_t position) {
        const std::optional<Meaning> value = names_.find(name);
        if (!value) {
            expressions_.fail_undefined(name, position);
        }
        if (value->kind != Meaning::Kind::image && value->kind != Meaning::Kind::expression) {
            scanner_.fail(position, fmt::format("{} is no image, so it cannot be an output", in_quotes(name)));
        }
        program_.outputs.push_back({name, expressions_.image_of(*value)});
    }

    void read_output() {
        const std::size_t position = scanner_.position();
        const std::string name = expressions_.read_name("the name of an image");
        if (std::ranges::count(program_.outputs, name, &Output::name) != 0 ||
            std::ssize(program_.outputs) == max_outputs) {
            scanner_.fail(position, std::ssize(program_.outputs) == max_outputs
                                        ? fmt::format("this is past the limit of {} outputs", max_outputs)
                                        : fmt::format("{} is an output already", in_quotes(name)));
        }
        add_output(name, position);
        if (!scanner_.is_at_line_end()) {
            program_.outputs.back().type = static_cast<SampleType>(read_one_of(names<SampleType>, "a type"));
        }
    }

    std::ptrdiff_t read_one_of(std::span<const std::string_view> choices, std::string_view what) {
        const std::size_t position = scanner_.position();
        const std::string word = lower_case(scanner_.expect_name(what));
        const auto found = std::ranges::find(choices, word);
        if (found == choices.end()) {
            scanner_.fail(position, fmt::format("{} is not one of {}{}", in_quotes(word), fmt::join(choices, ", "),
                                                did_you_mean(word, choices)));
        }
        return found - choices.begin();
    }

    void read_interpolation() {
        constexpr auto choices = std::to_array<std::string_view>({"nearest", "linear", "cubic"});
        expressions_.reading.taps = 1 << read_one_of(choices, "nearest, linear or cubic");
    }

    void read_border() {
        const std::size_t position = scanner_.position();
        if (const std::string rule = lower_case(scanner_.next_name()); rule == "reflect" || rule == "mirror") {
            scanner_.fail(position, fmt::format("{} means different things in different tools; write reflect101 "
                                                "(cb|abcd) or symmetric (ba|abcd)",
                                                rule));
        }
        const auto border = static_cast<Border>(read_one_of(names<Border>, "a border's rule"));
        const std::size_t value_position = scanner_.position();
        if (border != Border::constant && !scanner_.is_at_line_end()) {
            scanner_.fail(value_position, "only 'border constant' takes a value");
        }
        const double value = scanner_.is_at_line_end() ? 0 : expressions_.read_constant("a border's value");
        if (std::abs(value) > std::numeric_limits<float>::max()) {
            scanner_.fail(value_position, "a border's value must be within the range of f32");
        }
        expressions_.reading.border = border;
        expressions_.reading.border_value = value;
    }

    void read_version() {
        const std::size_t position = scanner_.position();
        if (const double version = expressions_.read_constant("the version");
            version != 1 && version != format_version) {
            scanner_.fail(position,
                          fmt::format("this release reads programs up to version {}, not {}; install a later one",
                                      format_version, version));
        }
    }

    Program& program_;
    const std::map<std::string, double>& values_;
    Scanner scanner_;
    ExpressionParser expressions_;
    Names& names_;
    std::string last_name_;
    /// Those that are open.
    int loops_ = 0;
    int turns_ = 0;
    int definitions_ = 0;
};

}  // namespace

bool starts_definition(const Scanner& scanner) {
    return scanner.sees_name_before('=') || scanner.sees_name_before('(') || scanner.sees_name_before('[');
}

void read_statements(Program& program, const std::map<std::string, double>& values) {
    StatementParser(program, values).read_all();
}

}  // namespace halation::program
