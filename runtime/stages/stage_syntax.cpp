#include "stages/stage_syntax.h"

#include <map>

#include "filters/list.h"

namespace halation {
namespace {

FilterKind with_common_flags(FilterKind kind) {
    if (kind.syntax.reads_image) {
        kind.syntax.flags.insert(
            kind.syntax.flags.end(),
            {{"--border", "NAME", "clamp, reflect101 (default), symmetric, wrap, constant or crop"},
             {"--border-value", "V", "What a constant border holds (default 0)"},
             {"--alpha", "NAME",
              "auto, weighted, keep or separate (default: auto, but an array's channels are plain data)"},
             {"--linear", "", "Filter in linear light, by the file's transfer curve or else sRGB's"},
             {"--nodata", "V", "Leave out samples that are V, which may be nan (default: a TIFF's tag; or none)"},
             {"--fill", "", "Give missing samples a result too"},
             {"--indices", "", "Filter a palette's indices, and not its colours"}});
    }
    return kind;
}

std::optional<double> nodata_of(const std::string& text) {
    const std::map<std::string, std::optional<double>> words = {
        {"none", std::nullopt}, {"nan", NAN}, {"inf", HUGE_VAL}, {"-inf", -HUGE_VAL}};
    const auto word = words.find(lower_case(text));
    return word != words.end() ? word->second : parse_number("--nodata", text);
}

CommonFlags common_flags_of(const Flags& flags) {
    const std::string border = flags.has("--border") ? flags.text("--border") : "";
    require(lower_case(border) != "reflect" && lower_case(border) != "mirror",
            fmt::format("--border {} means different things in different tools; write reflect101 (cb|abcd) or "
                        "symmetric (ba|abcd)",
                        border));
    CommonFlags common{flags.name("--border", flags.has("--border-value") ? Border::constant : CommonFlags{}.border),
                       flags.number("--border-value").value_or(0), flags.name("--alpha", Alpha::automatic),
                       flags.has("--linear")};
    require(!flags.has("--border-value") || common.border == Border::constant,
            "--border-value needs --border constant");
    check_number("--border-value", common.border_value);
    if (flags.has("--nodata")) {
        common.nodata.emplace(nodata_of(flags.text("--nodata")));
    }
    common.fills = flags.has("--fill");
    common.takes_indices = flags.has("--indices");
    return common;
}

}  // namespace

const std::vector<FilterKind>& filter_kinds() {
#define HALATION_LIST_FILTER(name) with_common_flags(name##_filter()),
    static const std::vector<FilterKind> kinds = {HALATION_FILTERS(HALATION_LIST_FILTER)};
#undef HALATION_LIST_FILTER
    return kinds;
}

BoundStage bind_stage(const WrittenStage& written, const KernelLoader& load_kernel) {
    const auto kind =
        std::ranges::find(filter_kinds(), written.name, [](const FilterKind& each) { return each.syntax.name; });
    require(kind != filter_kinds().end(), in_quotes(written.name) + " is not a stage");
    const Flags flags(written, load_kernel);
    BoundStage stage{&*kind, kind->from_flags(flags), common_flags_of(flags)};
    stage.says_alpha_auto = flags.has("--alpha") && stage.flags.alpha == Alpha::automatic;
    stage.conditions = flags.conditions();
    return stage;
}

}  // namespace halation
