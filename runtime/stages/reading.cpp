// From text to a recipe, and what a program asks of its caller.
#include "core/limits.h"
#include "program/scanner.h"
#include "stages/recipe.h"

namespace halation {
namespace {

/// These are the flags that filters read by `Flags::adjustable`.
void check_what_varies(const WrittenStage& stage) {
    constexpr std::array may_vary = {"--sigma", "--amount", "--threshold", "--low",
                                     "--high",  "--range",  "--bias",      "--decay"};
    for (const auto& [flag, text] : stage.flags) {
        for (const std::string_view part : split(text, ",")) {
            const std::string_view word = trimmed(part);
            const std::size_t dollar = word.find('$');
            if (stage.adjustables.empty() || dollar == std::string_view::npos ||
                word.find_first_of("0123456789", dollar) != dollar + 1) {
                continue;
            }
            require(
                std::ranges::count(may_vary, flag) != 0,
                fmt::format("{} cannot change at run time; leave 'within' out to compile its param in. These can: {}",
                            flag, fmt::join(may_vary, ", ")));
            require(dollar == 0 && word.find_first_not_of("0123456789", 1) == std::string_view::npos,
                    fmt::format("in {}, a param that changes at run time must stand alone; work the "
                                "number out in the argument of a def",
                                flag));
        }
    }
}

void check_given_numbers(const BoundStage& stage) {
    const Traits traits = stage.operation->traits();
    const CommonFlags& flags = stage.flags;
    require(traits.takes_given_numbers && !flags.nodata && flags.alpha == Alpha::automatic && !stage.says_alpha_auto &&
                !(traits.has_tuned_window && flags.border == Border::crop),
            "the plan of this stage depends on its flags");
}

std::vector<BoundStage> stages_of(const program::Program& program, const KernelLoader& load_kernel,
                                  const Ranges& narrowed = {}) {
    const std::vector<Adjustable> adjustables = adjustables_of(program, narrowed);
    std::vector<BoundStage> stages;
    for (const program::Definition& definition : program.definitions) {
        for (const program::StageText& text : definition.stages) {
            try {
                require(&text - definition.stages.data() < max_stages,
                        fmt::format("this is past the limit of {} stages in a row", max_stages));
                std::vector<WrittenStage> written = split_chain(text.words);
                require(written.size() == 1, "this stage's quotes are not paired");
                written.front().adjustables = adjustables;
                check_what_varies(written.front());
                const StageSyntax& syntax = stages.emplace_back(bind_stage(written.front(), load_kernel)).kind->syntax;
                require(syntax.reads_image, syntax.name + " reads no pixels; write a formula of x and y instead");
                if (!program.options.given.empty() && text.words.find('$') != std::string::npos) {
                    check_given_numbers(stages.back());
                }
            } catch (const Error& error) {
                throw program::error_at(program.text, text.position, error.what(), error.kind(), definition.context);
            }
        }
    }
    return stages;
}

}  // namespace

Recipe Recipe::read(std::string_view text, const PipelineOptions& options) {
    // Windows editors start a file with a byte-order mark.
    constexpr std::string_view mark = "\uFEFF";
    RecipeSource source{std::string(text.substr(text.starts_with(mark) ? mark.size() : 0)), options.params};
    require(source.text.find('\0') == std::string::npos, "this is UTF-16 or not text at all; save it as UTF-8 text");
    const KernelLoader load_once = [&](std::string_view name) {
        const auto known = source.kernels.find(name);
        return known != source.kernels.end() ? known->second
                                             : source.kernels.emplace(name, options.load_kernel(name)).first->second;
    };
    Recipe recipe;
    if (program::is_program(source.text)) {
        recipe.program = std::make_shared<const program::Program>(program::parse(source.text, source.params));
        recipe.stages = stages_of(*recipe.program, load_once);
    } else {
        recipe = of(split_chain(source.text), load_once);
        require(source.params.empty(), "--set is for a program's params, and a chain has none");
    }
    recipe.source = std::move(source);
    recipe.jit = options.jit ? std::optional(CompilerPlace{}) : std::nullopt;
    return recipe;
}

Recipe Recipe::read(const RecipeSource& source, bool writes_out_loops) {
    const KernelLoader load = [&](std::string_view name) { return source.kernels.at(std::string(name)); };
    Recipe recipe = read(source.text, {.params = source.params, .load_kernel = load}).with_output(source.output);
    recipe.source.ranges = source.ranges;
    recipe.source.given = source.given;
    recipe.source.gradients = source.gradients;
    // A backward pass needs the images of each turn.
    writes_out_loops = writes_out_loops || !source.gradients.empty();
    if (recipe.program && (writes_out_loops || source.ranges || !source.given.empty())) {
        recipe.program = std::make_shared<const program::Program>(
            program::parse(source.text, source.params,
                           {writes_out_loops, source.ranges.has_value(), source.given, !source.gradients.empty()}));
        recipe.stages = stages_of(*recipe.program, load, source.ranges.value_or(Ranges{}));
    }
    return recipe;
}

Recipe Recipe::with_output(int output) const {
    Recipe recipe = *this;
    recipe.source.output = program && program->outputs.size() > 1 ? output : 0;
    return recipe;
}

std::span<const program::Output> Recipe::outputs() const {
    const std::span all = program ? std::span(program->outputs) : std::span<const program::Output>();
    return all.empty() || source.output == RecipeSource::all_outputs ? all : all.subspan(source.output, 1);
}

std::optional<SampleType> Recipe::declared_type() const {
    return program ? outputs().front().type : std::nullopt;
}

bool Recipe::reads_input() const {
    if (!program) {
        return stages.front().kind->syntax.reads_image;
    }
    const std::vector<bool> is_needed = program->needed_for(program->outputs);
    return !source.given.empty() || std::ranges::any_of(program->inputs, [&](int input) { return is_needed[input]; });
}

/// Only a formula that has neither a size of its own nor a read in place takes that of `in`.
bool Recipe::needs_size() const {
    if (!program || reads_input()) {
        return true;
    }
    const std::vector<bool> is_needed = program->needed_for(program->outputs);
    return std::ranges::any_of(program->definitions, [&](const program::Definition& each) {
        const auto is_in_place = [&](int read) { return !program->graph[read].is_addressed(); };
        return is_needed[&each - program->definitions.data()] && each.kind != program::Definition::Kind::total &&
               !each.expressions.empty() && !each.extent && std::ranges::none_of(each.reads, is_in_place);
    });
}

std::vector<std::string> Recipe::further_images() const {
    std::vector<std::string> names;
    for (const int input : program ? std::span(program->inputs).subspan(1) : std::span<const int>()) {
        names.push_back(program->definitions[input].name);
    }
    return names;
}

void Recipe::check_further(const std::vector<std::string>& given, std::string_view value) const {
    const std::vector<std::string> known = further_images();
    for (const std::string& name : given) {
        require(std::ranges::count(known, name) != 0,
                fmt::format("--with: no 'input' line names {}{}", in_quotes(name), did_you_mean(name, known)));
    }
    for (const std::string& name : known) {
        require(std::ranges::count(given, name) != 0,
                fmt::format("the program takes the image {0}; give --with {0}={1}", name, value));
    }
}

std::vector<program::Param> Recipe::free_params() const {
    std::vector<program::Param> params = program ? program->params : std::vector<program::Param>();
    std::erase_if(params, [](const program::Param& param) { return param.is_fixed; });
    return params;
}

}  // namespace halation
