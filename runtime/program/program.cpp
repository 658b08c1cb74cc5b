// Statements.
#include "program/program.h"

#include <array>
#include <limits>

#include "core/words.h"
#include "program/expressions.h"

namespace halation::program {
namespace {

constexpr auto statement_words = std::to_array<std::string_view>({"param", "input", "border", "version"});

class StatementParser {
public:
    StatementParser(Program& program, const std::map<std::string, double>& values)
        : program_(program), values_(values), scanner_(program.text), expressions_(scanner_, program) {}

    void read_all() {
        add_input("in", 0);
        for (scanner_.skip_empty_lines(); !scanner_.is_at_end(); scanner_.skip_empty_lines()) {
            read_statement();
            if (!scanner_.is_at_line_end()) {
                scanner_.fail_expecting("an operator or the end of the line");
            }
        }
        if (definitions_ == 0) {
            scanner_.fail(scanner_.position(), "the program defines no image; end it with a line such as 'out = in'");
        }
    }

private:
    void read_statement() {
        const std::size_t position = scanner_.position();
        if (scanner_.sees_name_before('=') || scanner_.sees_name_before('(')) {
            read_definition();
        } else if (scanner_.take_word("param")) {
            read_param();
        } else if (scanner_.take_word("input")) {
            add_input(expressions_.read_new_name(), position);
        } else if (scanner_.take_word("border")) {
            read_border();
        } else if (scanner_.take_word("version")) {
            read_version();
        } else {
            scanner_.fail(position, fmt::format("a line must be 'NAME = VALUE', or start with one of {}{}",
                                                fmt::join(statement_words, ", "),
                                                did_you_mean(scanner_.next_name(), statement_words)));
        }
    }

    void read_definition() {
        if (++definitions_ > max_definitions) {
            scanner_.fail(scanner_.position(),
                          fmt::format("this is past the limit of {} definitions", max_definitions));
        }
        const std::string_view name = expressions_.read_new_name();
        if (scanner_.take("(") &&
            !(scanner_.take_word("x") && scanner_.take(",") && scanner_.take_word("y") && scanner_.take(")"))) {
            scanner_.fail(
                scanner_.position(),
                fmt::format("a definition is for all pixels and channels; write {0}(x, y) or just {0}", name));
        }
        scanner_.expect("=", "'='");
        program_.output = expressions_.read_image(name);
        expressions_.declare(name, {Meaning::Kind::image, program_.output});
    }

    void read_param() {
        if (std::ssize(program_.params) == max_definitions) {
            scanner_.fail(scanner_.position(), fmt::format("this is past the limit of {} params", max_definitions));
        }
        const std::string_view name = expressions_.read_new_name();
        scanner_.expect("=", "'=' and the param's default");
        Param param{std::string(name), expressions_.read_constant("a param")};
        param.value = values_.contains(param.name) ? values_.at(param.name) : param.value;
        expressions_.declare(name, {Meaning::Kind::param, static_cast<int>(program_.params.size())});
        program_.params.push_back(param);
    }

    void add_input(std::string_view name, std::size_t position) {
        if (std::ssize(program_.inputs) > max_further_images) {
            scanner_.fail(position, fmt::format("this is past the limit of {} further images", max_further_images));
        }
        program_.inputs.push_back(static_cast<int>(program_.definitions.size()));
        program_.definitions.push_back({Definition::Kind::input, std::string(name), position});
        expressions_.declare(name, {Meaning::Kind::image, program_.inputs.back()});
    }

    void read_border() {
        const std::size_t position = scanner_.position();
        const std::string rule = lower_case(scanner_.expect_name("a border's rule"));
        const auto* const found = std::ranges::find(names<Border>, rule);
        if (rule == "reflect" || rule == "mirror") {
            scanner_.fail(position, fmt::format("{} means different things in different tools; write reflect101 "
                                                "(cb|abcd) or symmetric (ba|abcd)",
                                                rule));
        }
        if (found == names<Border>.end()) {
            scanner_.fail(position, fmt::format("{} is not one of {}{}", in_quotes(rule),
                                                fmt::join(names<Border>, ", "), did_you_mean(rule, names<Border>)));
        }
        const auto border = static_cast<Border>(found - names<Border>.begin());
        const std::size_t value_position = scanner_.position();
        if (border != Border::constant && !scanner_.is_at_line_end()) {
            scanner_.fail(value_position, "only 'border constant' takes a value");
        }
        const double value = scanner_.is_at_line_end() ? 0 : expressions_.read_constant("a border's value");
        if (std::abs(value) > std::numeric_limits<float>::max()) {
            scanner_.fail(value_position, "a border's value must be within the range of f32");
        }
        expressions_.set_border(border, value);
    }

    void read_version() {
        const std::size_t position = scanner_.position();
        if (const double version = expressions_.read_constant("the version"); version != format_version) {
            scanner_.fail(position,
                          fmt::format("this release reads programs of version {}, not {}; install a later one",
                                      format_version, version));
        }
    }

    Program& program_;
    const std::map<std::string, double>& values_;
    Scanner scanner_;
    ExpressionParser expressions_;
    int definitions_ = 0;
};

}  // namespace

std::vector<bool> Program::needed_definitions() const {
    std::vector<bool> is_needed(definitions.size());
    is_needed[output] = true;
    for (int index = output; index >= 0; --index) {
        const Definition& definition = definitions[index];
        if (!is_needed[index]) {
            continue;
        }
        if (definition.kind == Definition::Kind::stages) {
            is_needed[definition.source] = true;
        }
        for (const int expression : definition.expressions) {
            for (const int part : graph.parts_of(expression)) {
                if (graph[part].op == Op::read) {
                    is_needed[graph[part].read.operand] = true;
                }
            }
        }
    }
    return is_needed;
}

bool is_program(std::string_view text) {
    Scanner scanner(text);
    scanner.skip_empty_lines();
    const std::string_view first = scanner.next_name();
    if (scanner.sees_name_before('=') || scanner.sees_name_before('(') ||
        std::ranges::count(statement_words, first) != 0) {
        return true;
    }
    // Whatever else is wrong with it, no chain has an equals sign as a word, outside its comments and quotes.
    const std::string_view rest = text.substr(scanner.position());
    return rest.substr(0, rest.find_first_of("#'\"")).find(" = ") != std::string_view::npos;
}

Program parse(std::string_view text, const std::map<std::string, double>& values) {
    if (text.size() > max_text_bytes) {
        throw Error(Error::Kind::usage, fmt::format("a program of {} bytes is past the limit of 1 MiB", text.size()));
    }
    Program program{std::string(text)};
    StatementParser(program, values).read_all();
    std::vector<std::string_view> known;
    std::ranges::transform(program.params, std::back_inserter(known), &Param::name);
    for (const auto& [name, value] : values) {
        if (std::ranges::count(known, name) == 0) {
            throw Error(Error::Kind::usage, fmt::format("--set: the program has no param {}{}", in_quotes(name),
                                                        did_you_mean(name, known)));
        }
        if (!std::isfinite(value)) {
            throw Error(Error::Kind::usage, fmt::format("--set: {} must be a finite number, not {}", name, value));
        }
    }
    return program;
}

}  // namespace halation::program
