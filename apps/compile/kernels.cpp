#include "compile/kernels.h"

#include <fmt/format.h>

#include "compile/toolchain.h"
#include "kernel.h"
#include "lowering/standalone.h"

namespace halation::compile {
namespace {

constexpr std::string_view clear_line = "\r\033[K";

}  // namespace

KernelBuilder::~KernelBuilder() {
    terminal_ << (has_shown_ ? clear_line : "");
}

const BuiltKernel& KernelBuilder::build(const GeneratedPlan& generated, std::size_t kernel,
                                        const Halide::Target& target, const std::string& name) {
    if (std::chrono::steady_clock::now() - start_ > std::chrono::seconds(2)) {
        terminal_ << fmt::format("{}halation: building kernel {} of {}", clear_line, built_.size() + 1, count_)
                  << std::flush;
        has_shown_ = true;
    }
    const Halide::Module module = generators::generated_kernel(generated.plan, generated.kernels[kernel], target, name);
    const auto [code, rooms] =
        prefix_.empty() ? generators::StandaloneKernel{module} : generators::standalone(module, prefix_);
    const std::string object = name + (target.os == Halide::Target::Windows ? ".obj" : ".o");
    BuiltKernel& made = built_.emplace_back(BuiltKernel{code, TemporaryFolder::of_process() / object, {}, rooms});
    made.module.compile({{Halide::OutputFileType::object, made.object}});
    const auto function = std::ranges::find(made.module.functions(), name, &Halide::Internal::LoweredFunc::name);
    for (const Halide::Argument& argument : function->args) {
        halide_filter_argument_t& described = made.arguments.emplace_back();
        described.name = argument.name.c_str();
        described.kind = argument.kind;
        described.type = argument.type;
    }
    return made;
}

std::vector<std::string> KernelBuilder::objects() const {
    std::vector<std::string> paths;
    std::ranges::transform(built_, std::back_inserter(paths), &BuiltKernel::object);
    return paths;
}

bool gains_from_dot_products(const Plan& plan, const GeneratedPlan::Kernel& kernel) {
    return std::ranges::any_of(Segment(plan, kernel.first, kernel.last).steps(), [](const Step& step) {
        return step.is<DenseFixed>() && std::get<DenseFixed>(step.kind).bytes != DenseFixed::Bytes::no;
    });
}

}  // namespace halation::compile
