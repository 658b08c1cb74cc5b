#include "report/report.h"

#include <set>

#include "core/words.h"
#include "embedded/report_style.h"
#include "inspect/tokens.h"

namespace halation::report {
namespace {

using namespace inspect;  // NOLINT(google-build-using-namespace)

/// Highlighted.
std::string code(std::string_view source) {
    static const std::set<std::string> keywords = {"__kernel", "__global", "__local", "__constant", "__private",
                                                   "const",    "restrict", "void",    "for",        "if",
                                                   "else",     "return",   "inline",  "barrier"};
    std::string html;
    for (const Token& token : tokenize(source)) {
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

std::string opencl_section(const ProgramSource& program, const Notes& notes) {
    const auto [readable, kernels] = make_readable(program.source, notes);
    std::string html;
    for (const ReadableKernel& kernel : kernels) {
        // The body comes first, since it is what the reader came for.
        html += fmt::format("<h3>{}</h3>\n{}{}", escaped(kernel.name), code(kernel.comment + kernel.body),
                            foldout("Arguments", code(kernel.head)));
    }
    if (const std::string nest = loop_nest_of(program.source); !nest.empty()) {
        html += foldout("Loop nest", "<pre>" + escaped(nest) + "</pre>", true);
    }
    if (!kernels.empty()) {
        html += foldout("Readable source, whole", code(readable));
    }
    return html + foldout("Exact source", code(program.source), kernels.empty());
}

std::string section(const ProgramSource& program, const std::optional<dump::Recording>& run) {
    const Notes notes = run ? notes_on(*run, program.name) : Notes();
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
        "<title>{3} of {0}</title>\n<style>\n{1}</style>\n<h1>{3} of <code>{0}</code></h1>\n<p>{2}{4}</p>\n",
        escaped(contents.title), embedded::report_style, escaped(contents.summary),
        (contents.programs.empty() ? opencl_api : contents.programs.front().api).language,
        contents.run && !contents.programs.empty() ? " The <a href=#timeline>timeline</a> follows the source." : "");
    for (const ProgramSource& program : contents.programs) {
        html += section(program, contents.run);
    }
    return html + (contents.run ? timeline_section(*contents.run) : "") + "</html>\n";
}

}  // namespace halation::report
