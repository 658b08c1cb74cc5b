// The table with which a report opens.
#include <fmt/format.h>

#include "report/report.h"

namespace halation::report {

std::string anchor_of(const std::string& program, const std::string& kernel) {
    return escaped(fmt::format("{}.{}", program, kernel));
}

std::string profile_section(const dump::Recording& run, std::span<const profile::Kernel> kernels,
                            const profile::Yardstick& yardstick) {
    if (kernels.empty()) {
        return "";
    }
    std::string html =
        "<h2 id=profile>Profile</h2>\n<table class=profile><tr><th class=figure><th>Kernel<th colspan=2>Share<th "
        "class=figure>Total ms"
        "<th class=figure>Launches<th class=figure>Least ms<th class=figure>Median ms<th class=figure>GB/s<th>\n";
    for (const profile::Kernel& kernel : kernels) {
        const dump::Program& program = run.programs[kernel.program];
        const std::string name = escaped(kernel.name);
        html += fmt::format(
            "<tr><td class=figure>{}<td>{}{}<td class=figure>{:.1f}%<td><div class=share style=\"width: "
            "{:.1f}px\"></div>"
            "<td class=figure>{:.3f}<td class=figure>{}<td class=figure>{:.4f}<td class=figure>{:.4f}<td "
            "class=figure>{:.{}f}"
            "<td class=remark>{}\n",
            &kernel - kernels.data() + 1,
            program.form == trace::NewProgram::Form::text
                ? fmt::format("<a href=\"#{}\">{}</a>", anchor_of(program.name, kernel.name), name)
                : name,
            run.programs.size() > 1 ? " of " + escaped(program.name) : "", 100 * kernel.share,
            kernel.share > 0 ? 100 * kernel.share / kernels.front().share : 0, kernel.total_ms, kernel.launches,
            kernel.least_ms, kernel.median_ms, kernel.gigabytes_a_second, kernel.gigabytes_a_second < 10 ? 1 : 0,
            escaped(kernel.remark));
    }
    return html + "</table>\n<p class=legend>" + escaped(legend_of(yardstick)) + "</p>\n";
}

}  // namespace halation::report
