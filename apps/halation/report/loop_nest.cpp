// Halide leaves its loop nest in the source: a GPU loop is a call of get_group_id() or get_local_id(), and comments
// mark where each Func is produced and consumed.
#include "report/loop_nest.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "inspect/readable/naming.h"
#include "inspect/tokens.h"

namespace halation::report {
namespace {

using namespace inspect;  // NOLINT(google-build-using-namespace)

class Outline {
public:
    explicit Outline(std::string_view source) : tokens_(tokenize(source)) {}

    std::string text() {
        for (at_ = 1; at_ + 3 < tokens_.size(); ++at_) {
            const Token& token = tokens_[at_];
            if (token == "__kernel") {
                open_.clear();
                braces_ = 0;
                if (const std::string func = func_of_kernel(tokens_[at_ + 2].text); !func.empty()) {
                    open("kernel for " + func, 1);
                }
            } else if (token == "{") {
                ++braces_;
            } else if (token == "}") {
                --braces_;
                std::erase_if(open_, [&](const Level& level) { return level.braces > braces_; });
            } else if (!open_.empty()) {
                take(token);
            }
        }
        return text_;
    }

private:
    /// It lasts while at least that many braces are open.
    struct Level {
        std::string heading;
        int braces;
    };

    void take(const Token& token) {
        constexpr std::string_view consume = "// consume ";
        if ((token == "get_group_id" || token == "get_local_id") && at_ >= 2) {
            open(fmt::format("{} {}", token == "get_group_id" ? "gpu_block" : "gpu_thread", bare(at_ - 2)), braces_);
        } else if (token == "for") {
            open("for " + bare(at_ + 3), braces_ + 1);
        } else if (token.text.starts_with("// produce ")) {
            open(token.text.substr(3), braces_);
        } else if (token.text.starts_with(consume)) {
            const auto produce =
                std::ranges::find(open_, "produce " + token.text.substr(consume.size()), &Level::heading);
            open_.erase(produce, open_.end());
        } else if (token == "barrier") {
            add("barrier");
        } else if (is_type_name(token.text) && tokens_[at_ + 1].kind == Token::Kind::name && tokens_[at_ + 2] == "[") {
            add(fmt::format("allocate {} {}[{}]", token.text, bare(at_ + 1), tokens_[at_ + 3].text));
        }
    }

    [[nodiscard]] std::string bare(std::size_t at) const {
        const std::string& name = tokens_[at].text;
        return name.substr(std::min(name.find_first_not_of('_'), name.size()));
    }
    void add(const std::string& line) { text_ += std::string(2 * open_.size(), ' ') + line + "\n"; }
    void open(const std::string& heading, int braces) {
        add(heading);
        open_.push_back({heading, braces});
    }

    Tokens tokens_;
    std::size_t at_ = 0;
    int braces_ = 0;
    std::vector<Level> open_;
    std::string text_;
};

}  // namespace

std::string loop_nest_of(std::string_view source) {
    return Outline(source).text();
}

}  // namespace halation::report
