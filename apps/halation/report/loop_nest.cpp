// Halide leaves its loop nest in the source: a GPU loop is a call of get_group_id() or get_local_id(), and comments
// mark where each Func is produced and consumed.
#include "core/words.h"
#include "inspect/readable/naming.h"
#include "report/report.h"

namespace halation::report {

std::string loop_nest_of(std::string_view source) {
    /// It lasts while at least that many braces are open.
    struct Level {
        std::string heading;
        int braces;
    };
    const inspect::Tokens tokens = inspect::tokenize(source);
    std::vector<Level> levels;
    std::string text;
    const auto add = [&](const std::string& line) { text += std::string(2 * levels.size(), ' ') + line + "\n"; };
    const auto open = [&](const std::string& heading, int braces) {
        add(heading);
        levels.push_back({heading, braces});
    };
    const auto bare = [&](std::size_t at) {
        const std::string& name = tokens[at].text;
        return name.substr(std::min(name.find_first_not_of('_'), name.size()));
    };

    int braces = 0;
    for (std::size_t at = 1; at + 3 < tokens.size(); ++at) {
        const std::string& token = tokens[at].text;
        if (token == "__kernel") {
            levels.clear();
            braces = 0;
            if (const std::string func = inspect::func_of_kernel(tokens[at + 2].text); !func.empty()) {
                open("kernel for " + func, 1);
            }
        } else if (token == "{") {
            ++braces;
        } else if (token == "}") {
            --braces;
            std::erase_if(levels, [&](const Level& level) { return level.braces > braces; });
        } else if (levels.empty()) {
            continue;
        } else if ((token == "get_group_id" || token == "get_local_id") && at >= 2) {
            open((token == "get_group_id" ? "gpu_block " : "gpu_thread ") + bare(at - 2), braces);
        } else if (token == "for") {
            open("for " + bare(at + 3), braces + 1);
        } else if (token.starts_with("// produce ")) {
            open(token.substr(3), braces);
        } else if (token.starts_with("// consume ")) {
            const auto produce = std::ranges::find(levels, replaced(token, "// consume", "produce"), &Level::heading);
            levels.erase(produce, levels.end());
        } else if (token == "barrier") {
            add("barrier");
        } else if (inspect::is_type_name(token) && tokens[at + 1].kind == inspect::Token::Kind::name &&
                   tokens[at + 2] == "[") {
            add(fmt::format("allocate {} {}[{}]", token, bare(at + 1), tokens[at + 3].text));
        }
    }
    return text;
}

}  // namespace halation::report
