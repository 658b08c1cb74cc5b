#include "stages/code_request.h"

#include <cstring>

namespace halation {
namespace {

/// Writes values to bytes, or reads them back, so that one list of members serves both ways. The lists are structured
/// bindings, which stop compiling when a struct gains a member.
class Archive {
public:
    Archive() = default;
    explicit Archive(std::string_view bytes) : unread_(bytes) {}

    template <typename... Values>
    void operator()(Values&... values) {
        (pass(values), ...);
    }

    std::string written;

private:
    void pass_bytes(void* at, std::size_t size) {
        if (!unread_) {
            written.append(static_cast<const char*>(at), size);
            return;
        }
        require(size <= unread_->size(), "this program is started by 'halation compile', and by --jit");
        std::memcpy(at, unread_->data(), size);
        unread_->remove_prefix(size);
    }

    template <typename Number>
    requires std::is_scalar_v<Number>
    void pass(Number& number) { pass_bytes(&number, sizeof number); }

    template <typename List>
    requires requires(List list) { list.resize(0); }
    void pass(List& list) {
        std::size_t size = list.size();
        pass(size);
        list.resize(unread_ ? std::min(size, unread_->size() + 1) : size);
        std::ranges::for_each(list, [&](auto& item) { pass(item); });
    }

    template <typename Value>
    void pass(std::optional<Value>& optional) {
        bool is_set = optional.has_value();
        Value value = optional.value_or(Value{});
        (*this)(is_set, value);
        optional = is_set ? std::optional(value) : std::nullopt;
    }

    template <typename Value, typename Less>
    void pass(std::map<std::string, Value, Less>& map) {
        std::vector<std::pair<std::string, Value>> entries(map.begin(), map.end());
        pass(entries);
        map = {entries.begin(), entries.end()};
    }

    template <typename Key, typename Value>
    void pass(std::pair<Key, Value>& entry) {
        (*this)(entry.first, entry.second);
    }
    void pass(Anchor& anchor) { (*this)(anchor.x, anchor.y); }
    void pass(Shape& shape) { (*this)(shape.width, shape.height, shape.channels, shape.type); }
    void pass(Kernel& kernel) {
        auto& [width, height, weights, anchor, divisor, bias, depth] = kernel;
        (*this)(width, height, weights, anchor, divisor, bias, depth);
    }
    void pass(InputMeaning& meaning) {
        auto& [last_channel, nodata, masked_type, curve, depth] = meaning;
        auto& [gamma, offset, knee, slope] = curve;
        (*this)(last_channel, nodata, masked_type, gamma, offset, knee, slope, depth);
    }
    void pass(FurtherImage& further) {
        auto& [shape, meaning] = further;
        (*this)(shape, meaning);
    }
    void pass(RecipeSource& source) {
        auto& [text, params, kernels, output, ranges, given, gradients] = source;
        (*this)(text, params, kernels, output, ranges, given, gradients);
    }
    void pass(PlanRequest& request) {
        auto& [input, type, view, meaning, further, is_generated, is_nominal, is_unrounded] = request;
        (*this)(input, type, view, meaning, further, is_generated, is_nominal, is_unrounded);
    }

    std::optional<std::string_view> unread_;
};

}  // namespace

CodeRequest CodeRequest::of(const Recipe& recipe, PlanRequest request) {
    request.is_generated = true;
    request.type = request.type.value_or(recipe.default_type(request));
    CodeRequest wanted{recipe.source, request};
    for (const program::Param& param : recipe.free_params()) {
        wanted.source.params.erase(param.name);
    }
    return wanted;
}

CodeRequest CodeRequest::for_any_size() const {
    constexpr int nominal_side = 1 << 15;
    CodeRequest wanted = *this;
    wanted.planning.is_nominal = true;
    wanted.planning.input.width = wanted.planning.input.height = nominal_side;
    for (FurtherImage& further : wanted.planning.further) {
        further.shape.width = further.shape.height = nominal_side;
    }
    return wanted;
}

CodeRequest CodeRequest::from_bytes(std::string_view bytes) {
    CodeRequest wanted;
    Archive archive(bytes);
    archive(wanted.source, wanted.planning);
    return wanted;
}

std::string CodeRequest::bytes() const {
    CodeRequest copy = *this;
    Archive archive;
    archive(copy.source, copy.planning);
    return archive.written;
}

}  // namespace halation
