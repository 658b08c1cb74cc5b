// The functions of our own that a kernel calls in OpenCL. Their definitions are put into the source that Halide writes.
#include <fmt/format.h>

#include "lowering/passes.h"
#include "steps/opencl_functions.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::Stmt;

/// `build_options` in runtime/opencl defines HAS_DP4A for the NVIDIA GPUs that have the instruction.
std::string dot_in_opencl(bool is_signed) {
    return fmt::format(R"(// The sum plus the four products of the bytes of a and b.
inline int dot_of_quads(int sum, uint a, {0}int b) {{
#if defined(__NV_CL_C_VERSION) && defined(HAS_DP4A)
    asm("dp4a.u32.{1}32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    const int4 products = convert_int4(as_uchar4(a)) * convert_int4(as_{0}char4(b));
    return sum + products.x + products.y + products.z + products.w;
#endif
}}
)",
                       is_signed ? "" : "u", is_signed ? "s" : "u");
}

/// `build_options` defines HAS_PACK likewise.
constexpr OpenClFunction opencl_packed_bytes = {"packed_bytes",
                                                R"(// Four numbers, limited to 0 to 255, as the bytes of a word.
inline uint packed_bytes(int a, int b, int c, int d) {
#if defined(__NV_CL_C_VERSION) && defined(HAS_PACK)
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %0, 0;" : "+r"(c) : "r"(d));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %0, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#else
    return as_uint(convert_uchar4_sat((int4)(a, b, c, d)));
#endif
}
)"};

/// The source cannot grow once Halide has written it, so a function's name takes the room of its definition.
std::string roomy_name(const OpenClFunction& function) {
    return fmt::format("{}_{:x<{}}", function.name, "", function.text.size());
}

Expr call_of(const OpenClFunction& function, const Call& call) {
    return Call::make(call.type, roomy_name(function), call.args, Call::PureExtern);
}

OpenClFunction dot_of(bool is_signed) {
    static const std::array texts = {dot_in_opencl(false), dot_in_opencl(true)};
    return {"dot_of_quads", texts.at(is_signed ? 1 : 0)};
}

/// Halide lifts nothing out of a work-item's loops, and a driver lifts no function that has a branch.
class LiftStandIns final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const For* loop) override {
        const Internal::ScopedValue inside(is_in_kernel_, is_in_kernel_ || Internal::is_gpu(loop->for_type));
        if (!is_in_kernel_ || loop->for_type != Internal::ForType::Serial) {
            const Internal::ScopedValue none(loop_, static_cast<Lifted*>(nullptr));
            return IRMutator::visit(loop);
        }
        Lifted own{loop->name};
        Stmt lifted;
        {
            const Internal::ScopedValue within(loop_, &own);
            lifted = IRMutator::visit(loop);
        }
        for (const auto& [call, name] : own.calls) {
            lifted = Internal::LetStmt::make(name, call, lifted);
        }
        return lifted;
    }

    template <typename AnyLet>
    auto visit_let(const AnyLet* let) {
        if (loop_ != nullptr) {
            loop_->definitions.emplace_back(let->name, let->value);
        }
        auto mutated = IRMutator::visit(let);
        if (loop_ != nullptr) {
            loop_->definitions.pop_back();
        }
        return mutated;
    }
    Expr visit(const Internal::Let* let) override { return visit_let(let); }
    Stmt visit(const Internal::LetStmt* let) override { return visit_let(let); }

    Expr visit(const Call* call) override {
        if (loop_ == nullptr || call->name != name_of(Marker::stand_in)) {
            return IRMutator::visit(call);
        }
        Expr whole = call;
        for (std::size_t index = loop_->definitions.size(); index-- > 0;) {
            whole = Internal::substitute(loop_->definitions[index].first, loop_->definitions[index].second, whole);
        }
        if (Internal::expr_uses_var(whole, loop_->name) || reads_memory(whole)) {
            return call;
        }
        return Internal::Variable::make(
            Int(32), loop_->calls.try_emplace(whole, Internal::unique_name("stand_in")).first->second);
    }

    struct Lifted {
        std::string name;
        std::vector<std::pair<std::string, Expr>> definitions = {};
        std::map<Expr, std::string, Internal::IRDeepCompare> calls = {};
    };
    /// The innermost serial loop.
    Lifted* loop_ = nullptr;
    bool is_in_kernel_ = false;
};

Expr quotient_in_opencl(const Call& call) {
    const std::optional<double> divisor = Internal::as_const_float(call.args[1]);
    if (!divisor || std::abs(*divisor) < 1 || std::abs(*divisor) > 0x1p24 || *divisor != std::floor(*divisor)) {
        return call_of(opencl_quotient, call);
    }
    return Call::make(call.type, roomy_name(opencl_whole_quotient),
                      {call.args[0], call.args[1], 1 / static_cast<float>(*divisor)}, Call::PureExtern);
}

/// Halide moves what is the same for all work-items to the host, which lacks our OpenCL functions, and where `fma` and
/// its like are C's functions of doubles.
class NameHostFunctions final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const For* loop) override { return Internal::is_gpu(loop->for_type) ? loop : IRMutator::visit(loop); }

    Expr visit(const Call* call) override {
        const Expr mutated = IRMutator::visit(call);
        const std::vector<Expr>& arguments = mutated.as<Call>()->args;
        if (call->name == name_of(Marker::stand_in)) {
            return stand_in_on_host(arguments[0], arguments[1], arguments[2], arguments[3]);
        }
        if (call->name == name_of(Marker::exact_quotient)) {
            return Call::make(call->type, Call::strict_div, arguments, Call::PureIntrinsic);
        }
        return call->name == name_of(Marker::exact_root) ? sqrt(arguments.front())
               : (call->name == "fma" || call->name == "fmod" || call->name == "log2") && call->type == Float(32)
                   ? Call::make(call->type, call->name + "f", arguments, Call::PureExtern)
                   : mutated;
    }
};

}  // namespace

Expr stand_in_on_host(const Expr& at, const Expr& size, const Expr& channels, const Expr& border) {
    const Expr pixel = at / channels, period = select(border == 3, size, max(2 * (size + border - 2), 1));
    const Expr phase = pixel % period, mirrored = select(phase < size, phase, period + 1 - border - phase);
    return at + (select(border >= 1 && border <= 3, mirrored, clamp(pixel, 0, size - 1)) - pixel) * channels;
}

Stmt with_stand_ins_lifted(const Stmt& kernel) {
    return LiftStandIns().mutate(kernel);
}

Stmt with_opencl_functions(const Stmt& kernel) {
    Stmt called = replaced(NameHostFunctions().mutate(kernel), Marker::exact_quotient, quotient_in_opencl);
    for (const auto& [marker, function] : {std::pair(Marker::packed_bytes, opencl_packed_bytes),
                                           {Marker::stand_in, opencl_stand_in},
                                           {Marker::exact_root, opencl_root}}) {
        called = replaced(called, marker, std::bind_front(call_of, function));
    }
    return replaced(called, Marker::dot_of_quads,
                    [](const Call& dot) { return call_of(dot_of(dot.args[2].type().is_int()), dot); });
}

void define_functions(std::string& text) {
    for (const OpenClFunction& function : {dot_of(false), dot_of(true), opencl_quotient, opencl_whole_quotient,
                                           opencl_root, opencl_stand_in, opencl_packed_bytes}) {
        const std::string name = roomy_name(function) + "(";
        if (text.find(name) == std::string::npos) {
            continue;
        }
        for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;) {
            text.replace(at, name.size() - 1, function.name);
        }
        text.insert(text.find("__kernel"), function.text);
    }
}

}  // namespace halation::generators
