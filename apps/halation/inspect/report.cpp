#include "inspect/report.h"

#include <set>

#include "core/words.h"
#include "embedded/report_style.h"
#include "inspect/readable/readable.h"
#include "inspect/signatures.h"
#include "inspect/tokens.h"

namespace halation::inspect {
namespace {

std::string escaped(std::string_view text) {
    return replaced(replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string highlighted(std::string_view source) {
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
    return html;
}

std::string foldout(std::string_view title, const std::string& html, bool is_open) {
    return fmt::format("<details{}><summary>{}</summary>{}</details>\n", is_open ? " open" : "", escaped(title), html);
}

std::string argument_table(const std::vector<dump::ShownArgument>& arguments, std::string_view last_heading) {
    std::string html = fmt::format("<table><tr><th>Argument<th>Type<th>Address space<th>{}", last_heading);
    for (const dump::ShownArgument& argument : arguments) {
        html += fmt::format("<tr><td>{}<td>{}<td>{}<td>{}", escaped(argument.name), escaped(argument.type),
                            escaped(argument.address_space), escaped(argument.value));
    }
    return html + "</table>";
}

std::string timeline(const dump::Recording& run) {
    const auto time_of = [](const dump::Event& event) {
        return std::visit([](const auto& each) { return each.milliseconds; }, event);
    };
    double copying = 0;
    double computing = 0;
    for (const dump::Event& event : run.events) {
        (std::holds_alternative<dump::Copy>(event) ? copying : computing) += time_of(event);
    }
    std::string html = fmt::format(
        "<h2>Launches and transfers</h2><p>Kernels took {:.3f} ms, and copies {:.3f} ms.</p>"
        "<table><tr><th>Call<th>What<th>Size<th>ms<th>Share\n",
        computing, copying);
    for (const dump::BuiltProgram& program : run.programs) {
        html += fmt::format("<tr><td>build<td>{}<td>{} bytes of source<td>{:.1f}<td>\n", escaped(program.name),
                            program.source.size(), program.milliseconds);
    }
    for (const dump::Event& event : run.events) {
        if (const auto* copy = std::get_if<dump::Copy>(&event)) {
            html += fmt::format("<tr><td>{}<td>buffer {}: {}<td>{} bytes", copy->to_device ? "upload" : "download",
                                copy->buffer, escaped(copy->what), copy->bytes);
        } else {
            const auto& launch = std::get<opencl::Launch>(event);
            html += fmt::format("<tr><td>launch<td>{}<td>{} items in groups of {}; {} bytes of local memory",
                                foldout(launch.kernel, argument_table(shown_arguments(run, launch), "Value"), false),
                                fmt::join(launch.global_size, "&times;"), fmt::join(launch.local_size, "&times;"),
                                launch.local_bytes);
        }
        html += fmt::format("<td><nobr>{0:.3f}</nobr><td><meter value={0:.6f} max={1:.6f}></meter>\n", time_of(event),
                            copying + computing);
    }
    return html + "</table>\n";
}

std::string section(const ProgramSource& program) {
    std::string html = fmt::format("<h2>{}.cl</h2>\n", escaped(program.name));
    if (const std::string_view nest = loop_nest_of(program.name); !nest.empty()) {
        html += foldout("Loop nest", "<pre>" + highlighted(nest) + "</pre>", true);
    }
    for (const KernelSignature& kernel : kernel_signatures(program.source)) {
        std::vector<dump::ShownArgument> arguments;
        for (const Parameter& parameter : kernel.parameters) {
            arguments.push_back({parameter.name, parameter.type, parameter.address_space, purpose_of(parameter)});
        }
        html += foldout("Arguments of " + kernel.name, argument_table(arguments, "Purpose"), false);
    }
    return html + foldout("Readable source", "<pre>" + highlighted(readable_source(program.source)) + "</pre>", true) +
           foldout("Exact source", "<pre>" + highlighted(program.source) + "</pre>", false);
}

}  // namespace

std::string html_report(const ReportContents& contents) {
    std::string html = fmt::format(
        "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\n"
        "<title>OpenCL of {0}</title>\n<style>\n{1}</style>\n<h1>OpenCL of <code>{0}</code></h1>\n<p>{2}</p>\n",
        escaped(contents.title), embedded::report_style, escaped(contents.summary));
    html += contents.run ? timeline(*contents.run) : "";
    for (const ProgramSource& program : contents.programs) {
        html += section(program);
    }
    return html + "</html>\n";
}

}  // namespace halation::inspect
