#include <utility>

#include "core/words.h"
#include "stages/stage_syntax.h"

namespace halation {
namespace {

using Words = std::vector<std::string>;

/// A shell's quotes and backslashes, without any expansion. An unquoted '|' starts the next stage, and a
/// '#' that starts the text or a line, or is a word by itself, starts a comment.
std::vector<Words> split_words(std::string_view text) {
    std::vector<Words> stages(1);
    bool in_word = false;
    char quote = 0;
    const auto word = [&]() -> std::string& {
        return std::exchange(in_word, true) ? stages.back().back() : stages.back().emplace_back();
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        const bool escapes = c == '\\' && quote != '\'' && at + 1 < text.size() &&
                             (quote == 0 || std::string_view("\"\\$`\n").find(text[at + 1]) != std::string_view::npos);
        const bool is_comment = c == '#' && quote == 0 && !in_word &&
                                (at == 0 || text[at - 1] == '\n' || trimmed(text.substr(at + 1, 1)).empty());
        if (is_comment) {
            at = std::min(text.find('\n', at), text.size());
        } else if (escapes) {
            if (text[++at] != '\n') {
                word() += text[at];
            }
        } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
            word();
            quote = quote == 0 ? c : '\0';
        } else if (quote != 0 || std::string_view("| \t\r\n").find(c) == std::string_view::npos) {
            word() += c;
        } else {
            in_word = false;
            stages.resize(stages.size() + (c == '|' ? 1 : 0));
        }
    }
    if (quote != 0) {
        throw Error(Error::Kind::usage, fmt::format("the chain has a {} that is never closed", quote));
    }
    return stages;
}

const StageSyntax& syntax_of(const Words& words) {
    std::vector<std::string_view> known;
    for (const FilterKind& kind : filter_kinds()) {
        if (!words.empty() && kind.syntax.name == words.front()) {
            return kind.syntax;
        }
        known.push_back(kind.syntax.name);
    }
    require(words.empty() || words.front().find_first_of("0123456789(") == std::string::npos ||
                nearest_name(words.front(), known),
            "this is not a chain of stages; a formula needs a name, as in 'out = 255 - in'");
    throw Error(
        Error::Kind::usage,
        fmt::format("{}; the stages are {}{}",
                    words.empty() ? "the chain has an empty stage" : in_quotes(words.front()) + " is not a stage",
                    fmt::join(known, ", "), words.empty() ? "" : did_you_mean(words.front(), known)));
}

WrittenStage read_stage(const Words& words) {
    const StageSyntax& syntax = syntax_of(words);
    WrittenStage stage{syntax.name};
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        const bool is_long = word->starts_with("--");
        const std::string name = word->substr(0, is_long ? word->find('=') : 2);
        const auto flag = std::ranges::find_if(syntax.flags, [&](const FlagSyntax& known) {
            return !name.empty() && (known.name == name || known.short_name == name);
        });
        if (flag == syntax.flags.end()) {
            std::vector<std::string_view> known;
            std::ranges::transform(syntax.flags, std::back_inserter(known), &FlagSyntax::name);
            throw Error(Error::Kind::usage,
                        fmt::format("{} in a chain does not take {}; it takes {}{}", stage.name, in_quotes(*word),
                                    fmt::join(known, ", "), did_you_mean(name, known)));
        }
        const bool has_value = word->size() > name.size();
        if (flag->value.empty() ? has_value : !has_value && word + 1 == words.end()) {
            throw Error(Error::Kind::usage, fmt::format("{} {}", name, has_value ? "takes no value" : "needs a value"));
        }
        const std::string value = has_value             ? word->substr(name.size() + (is_long ? 1 : 0))
                                  : flag->value.empty() ? ""
                                                        : *++word;
        if (!stage.flags.emplace(flag->name, value).second) {
            throw Error(Error::Kind::usage, fmt::format("{} is given twice in one {}", flag->name, stage.name));
        }
    }
    return stage;
}

}  // namespace

std::vector<WrittenStage> split_chain(std::string_view text) {
    std::vector<WrittenStage> stages;
    std::ranges::transform(split_words(text), std::back_inserter(stages), read_stage);
    return stages;
}

}  // namespace halation
