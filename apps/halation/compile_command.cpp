// Checks the flags and reads the files, and hands over to halation-compile, which is the only program that links
// Halide.
#include "commands.h"
#include "compile/request.h"
#include "jit/compiler.h"
#include "stages/code_request.h"

namespace halation {

int run_compile(const CommandLine& line) {
    require(line.has("--name") && line.has("--out-dir"),
            "compile needs --name NAME and --out-dir DIR; see 'halation compile --help'");
    const Options options = result_options(line);
    const Shape input = input_shape(line, "1x1");
    compile::Request request{
        line.value("--name"),       line.value("--out-dir"), line.value("--backend", "cpu,avx2,avx512"),
        line.value("--target"),     line.value("--emit"),    line.value("--depfile"),
        line.has("--freestanding"), line.has("--shared")};
    RecipeSource source = recipe_of(line, &request.files_read).source;
    source.ranges.emplace();
    const Recipe recipe = Recipe::read(source);
    for (const program::Param& param : recipe.free_params()) {
        require(!recipe.source.params.contains(param.name),
                fmt::format("--set {}: the compiled function takes this param as an argument, so pass it there",
                            param.name));
    }
    const CodeRequest wanted =
        CodeRequest::of(recipe.with_output(RecipeSource::all_outputs),
                        {input, options.type, options.view, {}, further_shapes(line, recipe, input)});
    jit::become_compiler(compile::to_words(request), wanted.for_any_size().bytes());
}

}  // namespace halation
