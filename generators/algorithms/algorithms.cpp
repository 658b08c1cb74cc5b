#include "algorithms/algorithms.h"

#include <map>

namespace halation::generators {

Built build_algorithm(const std::string& name, const Context& context) {
    static const std::map<std::string, Built (*)(const Context&)> algorithms = {
        {"dense", dense},
        {"dense_large", dense_large},
        {"dense_fixed", dense_fixed},
        {"dense_repeatable", dense_repeatable},
        {"separable", separable},
        {"separable_fixed", separable_fixed},
        {"box", box},
        {"window_sums", window_sums},
        {"shrink_rows", shrink_rows},
        {"expand_rows", expand_rows},
        {"spectral", spectral},
        {"restore_nan", restore_nan},
        {"luma", luma},
        {"gradient", gradient},
        {"gradient_list", gradient_list},
        {"thin_edges", thin_edges},
        {"edge_thresholds", edge_thresholds},
        {"classify_edges", classify_edges},
        {"classify_edges_by_histogram", classify_edges_by_histogram},
        {"convert", convert},
        {"prepare", prepare},
        {"finish", finish},
        {"finish_exactly", finish_exactly},
        {"finish_repeatable", finish_repeatable},
        {"keep_alpha", keep_alpha},
        {"drop_alpha", drop_alpha},
        {"unsharp", unsharp},
        {"rescale", rescale},
        {"sample_range", sample_range},
        {"stretch", stretch},
        {"colorize", colorize},
        {"ramp", ramp},
        {"sloped_ramp", sloped_ramp},
    };
    return algorithms.at(name)(context);
}

Type type_named(std::string_view name, const Target& target) {
    const std::map<std::string_view, Type> types = {{"u8", UInt(8)},  {"u16", UInt(16)},  {"i16", Int(16)},
                                                    {"i32", Int(32)}, {"f32", Float(32)}, {"wide", wide_type(target)}};
    return types.at(name);
}

}  // namespace halation::generators
