#include "compile/sources.h"

#include <fmt/ranges.h>

#include "core/cache.h"
#include "core/limits.h"
#include "core/types.h"
#include "driver/processor.h"
#include "embedded/driver_source.h"
#include "embedded/filter_source.h"
#include "embedded/hysteresis_kernels.h"
#include "embedded/opencl_source.h"
#include "embedded/rarities_source.h"
#include "embedded/system_source.h"
#include "embedded/weights_source.h"

namespace halation::compile {
namespace {

/// The ends of a range count as floats, so that a caller can write them as the program does.
std::string piece_chooser(const Interface& interface) {
    std::vector<std::string> conditions = {"1"};
    for (const program::Param& param : interface.params) {
        if (param.range) {
            conditions.push_back(fmt::format("params[{0}] >= (float){1} && params[{0}] <= (float){2}",
                                             &param - interface.params.data(), Tuned(param.range->first).text(),
                                             Tuned(param.range->second).text()));
        }
    }
    for (const BoundStage& stage : interface.recipe.stages) {
        conditions.insert(conditions.end(), stage.conditions.begin(), stage.conditions.end());
    }
    // The pieces run from the greatest values down.
    std::string choice;
    for (const Piece& piece : std::span(interface.pieces).first(interface.pieces.size() - 1)) {
        std::vector<std::string> tests = {"1"};
        for (const auto& [name, range] : piece.ranges) {
            const auto param = std::ranges::find(interface.params, name, &program::Param::name);
            if (range.first != param->range->first) {
                tests.push_back(
                    fmt::format("params[{}] >= {}", param - interface.params.begin(), Tuned(range.first).text()));
            }
        }
        choice += fmt::format("{} ? {} : ", fmt::join(tests, " && "), &piece - interface.pieces.data());
    }
    return fmt::format(
        "static int halation_piece_for(const float* params) {{\n    (void)params;\n    return !({}) ? -1 : {}{};\n}}\n",
        fmt::join(conditions, " && "), choice, interface.pieces.size() - 1);
}

bool needs_rarities(const Interface& interface) {
    const auto is_rare = [](const Step& step) { return step.is<Hysteresis>() || step.is<AlphaBlur>(); };
    return interface.has_cpu() && std::ranges::any_of(interface.pieces, [&](const Piece& piece) {
               return std::ranges::any_of(piece.planned.plan.steps, is_rare);
           });
}

std::string as_literal(std::string_view text) {
    return "\"" + replaced(replaced(replaced(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n\"\n\"") + "\"";
}

std::string filter_constant(const Interface& interface, const std::map<int, std::vector<PieceSource>>& tables) {
    const Plan& plan = interface.plan();
    std::string definitions, sets, codes;
    for (int set = 0; set <= halation_instruction_sets; ++set) {
        std::string pieces;
        for (const PieceSource& piece : tables.contains(set) ? tables.at(set) : std::vector<PieceSource>()) {
            definitions += piece.definitions;
            pieces += piece.initializer + ",\n";
        }
        sets += pieces.empty() ? "NULL,\n" : fmt::format("(const struct halation_piece[]){{{}}},\n", pieces);
    }
    unsigned read_inputs = 0, free_inputs = 0;
    for (const CImage& image : interface.images) {
        const SampleType type = plan[image.value].shape.type;
        codes += is_float(type)      ? "halide_type_float, "
                 : is_unsigned(type) ? "halide_type_uint, "
                                     : "halide_type_int, ";
        read_inputs |= !image.is_output() && plan.last_readers()[image.value] != 0 ? 1U << image.value : 0;
        free_inputs |= image.width.empty() ? 0 : 1U << image.value;
    }
    const bool joins_edges = interface.has(Backend::opencl) && std::ranges::any_of(plan.steps, &Step::is<Hysteresis>);
    return fmt::format(
        "{}{}{}static const struct halation_filter halation_filter = {{{{{}}}, {}, halation_piece_for, {}, {}, "
        "(const int[]){{{}}}, {}, {}, {}, {}}};\n",
        definitions.empty() ? "" : embedded::weights_source, definitions, piece_chooser(interface), sets,
        interface.pieces.size(), read_inputs, free_inputs, codes, max_image_side,
        interface.system.is_freestanding || !interface.has_cpu() ? "NULL" : "&halation_shared_system",
        needs_rarities(interface) ? "&halation_shared_rarities" : "NULL",
        joins_edges ? as_literal(embedded::hysteresis_kernels) : "NULL");
}

}  // namespace

std::string driver_prefix() {
    const std::string all = fmt::format("{}{}{}{}", embedded::driver_source, embedded::rarities_source,
                                        embedded::system_source, embedded::opencl_source);
    return fmt::format("halation_{}_", digest(all).substr(0, 8));
}

std::string rules_name(std::size_t piece) {
    return fmt::format("halation_rules_{}", piece);
}

std::map<std::string, std::string> c_sources(const Interface& interface,
                                             const std::map<int, std::vector<PieceSource>>& tables,
                                             const std::vector<std::string>& kernels) {
    std::string own(embedded::filter_source);
    // Halide exports a kernel's two functions. In ELF, the strictest mention of a name decides.
    for (const std::string& kernel : kernels) {
        own += fmt::format("HALATION_SHARED int {0}_argv(void**);\n#ifdef __ELF__\n__asm__(\".hidden {0}\");\n#endif\n",
                           kernel);
    }
    for (std::size_t piece = 0; piece < interface.pieces.size(); ++piece) {
        own += size_rules_source(interface.pieces[piece].planned.sizes, rules_name(piece));
    }
    own += filter_constant(interface, tables);
    own += interface.has(Backend::opencl) ? "struct _cl_command_queue;\nstruct _cl_mem;\n" : "";
    for (const CFunction& function : interface.functions()) {
        own +=
            fmt::format("\n{} {}({}) {{\n{}}}\n", function.result, function.name, function.parameters, function.body);
    }
    std::map<std::string, std::string> sources = {{interface.name + ".c", own},
                                                  {"halation_driver.c", std::string(embedded::driver_source)}};
    if (!interface.system.is_freestanding && interface.has_cpu()) {
        sources["halation_system.c"] = embedded::system_source;
    }
    if (needs_rarities(interface)) {
        sources["halation_rarities.c"] = embedded::rarities_source;
    }
    if (interface.has(Backend::opencl)) {
        sources["halation_opencl.c"] = embedded::opencl_source;
    }
    for (auto& [name, text] : sources) {
        text = replaced(text, "halation_shared_", driver_prefix());
    }
    return sources;
}

}  // namespace halation::compile
