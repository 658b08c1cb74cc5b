#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/words.h"
#include "halation/stage.h"
#include "plan/builder.h"

/// How a filter declares its flags, reads them and checks them.
namespace halation {

struct FlagSyntax {
    std::string name;   ///< With its dashes.
    std::string value;  ///< What help calls the value. Empty for a switch.
    std::string help;
    std::string short_name = {};
};

struct StageSyntax {
    std::string name;
    std::string summary;
    /// Command lines for its help, each on a line that starts with two spaces.
    std::string examples;
    std::vector<FlagSyntax> flags;
    /// If not, it can only start a chain, takes `--size`, and has no border or alpha.
    bool reads_image = true;
};

/// A stage as it was typed: each flag's full name with its value.
struct WrittenStage {
    std::string name;
    std::map<std::string, std::string, std::less<>> flags = {};
    /// What $0, $1 and so on stand for: numbers that a compiled function works out from its params.
    std::vector<Adjustable> adjustables = {};
};

/// A flag's numbers along x, y and z. One stands for all of them, and two leave z alone.
struct PerAxis {
    std::vector<double> numbers = {1};

    [[nodiscard]] double x() const { return numbers.front(); }
    [[nodiscard]] double y() const { return numbers[numbers.size() > 1 ? 1 : 0]; }
    /// `none` is the number with which a filter does nothing along an axis.
    [[nodiscard]] double z(bool is_volume, double none) const {
        return numbers.size() == 3 || (numbers.size() == 1 && is_volume) ? numbers.back() : none;
    }
    /// For sides: a window of that size around its pixel.
    [[nodiscard]] Window window(bool is_volume) const {
        return Window::centred(static_cast<int>(x()), static_cast<int>(y()))
            .deepened(static_cast<int>(z(is_volume, 1)));
    }
};

/// `PerAxis` for sigmas, which may vary.
struct Sigmas {
    std::vector<Adjustable> numbers = {1};

    [[nodiscard]] const Adjustable& x() const { return numbers.front(); }
    [[nodiscard]] const Adjustable& y() const { return numbers[numbers.size() > 1 ? 1 : 0]; }
    [[nodiscard]] Adjustable z(bool is_volume) const {
        return numbers.size() == 3 || (numbers.size() == 1 && is_volume) ? numbers.back() : 0;
    }
    /// For `Traits`. A sigma of 0 has no window, even where a radius is given.
    [[nodiscard]] bool has_tuned_window(std::optional<int> radius = {}) const {
        return std::ranges::any_of(numbers,
                                   [&](const auto& each) { return each.varies() && (!radius || each.least == 0); });
    }
};

/// Typed access to a stage's flags.
class Flags {
public:
    Flags(const WrittenStage& stage, const KernelLoader& load_kernel) : stage_(stage), load_kernel_(load_kernel) {}

    [[nodiscard]] bool has(std::string_view flag) const { return stage_.flags.contains(flag); }
    [[nodiscard]] const std::string& text(const std::string& flag) const { return stage_.flags.at(flag); }
    [[nodiscard]] Kernel kernel(const std::string& flag) const { return load_kernel_(text(flag)); }
    [[nodiscard]] std::optional<double> number(const std::string& flag) const;
    [[nodiscard]] std::optional<int> integer(const std::string& flag) const;
    /// "A", "A,B" or "A,B,C".
    [[nodiscard]] PerAxis per_axis(const std::string& flag) const;
    /// These three also take numbers that vary. Each is checked to be within the range of f32.
    [[nodiscard]] std::optional<Adjustable> adjustable(const std::string& flag) const;
    [[nodiscard]] std::vector<Adjustable> adjustables(const std::string& flag) const;
    /// `--sigma` as "A", "A,B" or "A,B,C", with `most` of them.
    [[nodiscard]] Sigmas sigmas(std::size_t most = 3) const;
    /// Throws if `low` cannot be below `high`, or unless `is_strict` equal to it. Where only some params make that so,
    /// it adds to the conditions.
    void require_order(const Adjustable& low, const Adjustable& high, bool is_strict,
                       const std::string& complaint) const;
    /// In C, as the rules of `Tuned` are.
    [[nodiscard]] const std::vector<std::string>& conditions() const { return conditions_; }
    /// "W", "WxH" or "WxHxD", each from 1 to `longest`.
    [[nodiscard]] PerAxis sides(const std::string& flag, int longest) const;
    /// As many as `form` has names, such as "X,Y".
    [[nodiscard]] std::vector<int> integers(const std::string& flag, std::string_view form) const;
    template <typename Enum>
    [[nodiscard]] Enum name(const std::string& flag, Enum otherwise) const {
        return has(flag) ? parse_name<Enum>(flag, text(flag)) : otherwise;
    }
    void exclude(std::string_view one, std::string_view other) const;

private:
    [[nodiscard]] Adjustable adjustable_in(const std::string& flag, std::string_view word) const;

    const WrittenStage& stage_;
    const KernelLoader& load_kernel_;
    mutable std::vector<std::string> conditions_;
};

/// These throw a usage error.
void require(bool condition, const std::string& complaint);
/// Pipelines work in f32, so a number beyond that is as useless as an infinity.
void check_number(std::string_view flag, double value);
void check_not_negative(std::string_view flag, double value);
void check_sigma(double sigma);
void check_sides(std::string_view what, const Window& window, int longest);
/// Returns where the kernel lies on the image if it is not flipped.
Window check_kernel(const Kernel& kernel);

}  // namespace halation
