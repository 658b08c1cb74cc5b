#include "compile/shared_library.h"

#include "compile/kernels.h"
#include "compile/toolchain.h"
#include "driver/processor.h"
#include "embedded/hooks_header.h"
#include "embedded/hooks_source.h"
#include "whole_files.h"

asm(".pushsection .rodata\n"
    "halation_runtime_start: .incbin \"" HALATION_RUNTIME_LIBRARY
    "\"\n"
    "halation_runtime_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char halation_runtime_start, halation_runtime_end;

namespace halation::compile {

std::string shared_library(const Plan& plan, int instruction_set, const std::string& terminal) {
    const TemporaryFolder& work = TemporaryFolder::of_process();
    const GeneratedPlan generated(plan, instruction_set == halation_instruction_sets);
    const System system("");
    KernelBuilder builder(terminal, generated.kernels.size());
    for (std::size_t kernel = 0; kernel < generated.kernels.size(); ++kernel) {
        const bool is_plain =
            instruction_set == halation_vnni && !gains_from_dot_products(generated.plan, generated.kernels[kernel]);
        builder.build(generated, kernel, system.target_for(is_plain ? halation_avx512 : instruction_set),
                      jit_kernel_name(kernel));
    }
    std::vector<std::string> parts = builder.objects();
    write_file(parts.emplace_back(work / "hooks.c"),
               std::string(embedded::hooks_header).append(embedded::hooks_source));
    write_file(parts.emplace_back(work / "runtime.a"),
               std::string_view(&halation_runtime_start, &halation_runtime_end));
    link_shared(parts, work / "fused.so", system);
    return read_file(work / "fused.so");
}

}  // namespace halation::compile
