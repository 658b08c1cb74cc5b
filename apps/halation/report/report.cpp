#include "report/report.h"

#include <set>

#include "core/words.h"
#include "embedded/report_style.h"
#include "inspect/tokens.h"

namespace halation::report {
namespace {

using namespace inspect;  // NOLINT(google-build-using-namespace)

/// Highlighted. The names of the kernels in `anchors` become the targets of links.
std::string code(std::string_view source, std::map<std::string, std::string> anchors = {}) {
    static const std::set<std::string> keywords = {"__kernel", "__global", "__local", "__constant", "__private",
                                                   "const",    "restrict", "void",    "for",        "if",
                                                   "else",     "return",   "inline",  "barrier"};
    std::string html;
    for (const Token& token : tokenize(source)) {
        if (const auto anchor = anchors.extract(token.text)) {
            html +=
                fmt::format("{}<span id=\"{}\">{}</span>", token.space_before, anchor.mapped(), escaped(token.text));
            continue;
        }
        const std::string_view style = token.kind == Token::Kind::comment  ? "comment"
                                       : token.kind == Token::Kind::number ? "number"
                                       : is_type_name(token.text)          ? "type"
                                       : keywords.contains(token.text)     ? "keyword"
                                                                           : "";
        html +=
            token.space_before +
            (style.empty() ? escaped(token.text) : fmt::format("<span class={}>{}</span>", style, escaped(token.text)));
    }
    return "<pre>" + html + "</pre>";
}

std::string edit_section(const std::string& program, const std::string& difference) {
    std::string html;
    for (const std::string_view line : split(trimmed(difference), "\n")) {
        const std::string_view style = line.starts_with('+')   ? "added"
                                       : line.starts_with('-') ? "removed"
                                       : line.starts_with('@') ? "comment"
                                                               : "kept";
        html += fmt::format("<span class={}>{}</span>\n", style, escaped(line));
    }
    return fmt::format("<h2>The edit of {}</h2>\n<pre>{}</pre>\n", escaped(program), html);
}

std::string opencl_section(const ProgramSource& program, const Notes& notes) {
    const auto [readable, kernels] = make_readable(program.source, notes);
    std::map<std::string, std::string> anchors;
    for (const KernelSignature& kernel : kernel_signatures(program.source)) {
        anchors[kernel.name] = anchor_of(program.name, kernel.name);
    }
    std::string html;
    for (const ReadableKernel& kernel : kernels) {
        // The body comes first, since it is what the reader came for.
        html += fmt::format("<h3 id=\"{}\">{}</h3>\n{}{}", anchor_of(program.name, kernel.name), escaped(kernel.name),
                            code(kernel.comment + kernel.body), foldout("Arguments", code(kernel.head)));
        anchors.erase(kernel.name);
    }
    if (const std::string nest = loop_nest_of(program.source); !nest.empty()) {
        html += foldout("Loop nest", "<pre>" + escaped(nest) + "</pre>", true);
    }
    if (!kernels.empty()) {
        html += foldout("Readable source, whole", code(readable));
    }
    return html + foldout("Exact source", code(program.source, anchors), kernels.empty() || !anchors.empty());
}

std::string section(const ProgramSource& program, const Contents& contents) {
    const Notes notes = contents.run                            ? notes_on(*contents.run, program.name)
                        : contents.notes.contains(program.name) ? contents.notes.at(program.name)
                                                                : Notes();
    return fmt::format("<h2>{}{}</h2>\n{}", escaped(program.name), program.api.extension,
                       program.api == opencl_api ? opencl_section(program, notes)
                       : program.api == vulkan_api
                           ? fmt::format("<p>A binary module of {} bytes.</p>", program.source.size())
                           : code(program.source));
}

}  // namespace

std::string escaped(std::string_view text) {
    return replaced(replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string foldout(std::string_view title, const std::string& html, bool is_open) {
    return fmt::format("<details{}><summary>{}</summary>{}</details>\n", is_open ? " open" : "", escaped(title), html);
}

std::string html_page(const Contents& contents) {
    std::string html = fmt::format(
        "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\n"
        "<title>{3} of {0}</title>\n<style>\n{1}</style>\n<h1>{3} of <code>{0}</code></h1>\n<p>{2}</p>\n",
        escaped(contents.title), embedded::report_style, escaped(contents.summary),
        (contents.programs.empty() ? opencl_api : contents.programs.front().api).language);
    if (contents.run) {
        const std::vector<profile::Kernel> kernels = profile::kernels_of(*contents.run, contents.yardstick);
        html += profile_section(*contents.run, kernels, contents.yardstick) + timeline_section(*contents.run, kernels);
    }
    for (const auto& [program, difference] : contents.edits) {
        html += difference.empty() ? "" : edit_section(program, difference);
    }
    for (const ProgramSource& program : contents.programs) {
        html += section(program, contents);
    }
    return html + "</html>\n";
}

}  // namespace halation::report
