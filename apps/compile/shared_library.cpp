#include "compile/shared_library.h"

#include "compile/toolchain.h"
#include "compiled.h"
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

std::string shared_library(const Plan& plan, Backend backend) {
    const Halide::Target target = target_for(backend, base_target("")).with_feature(Halide::Target::NoBoundsQuery);
    const TemporaryFolder& work = TemporaryFolder::of_process();
    std::vector<std::string> parts;
    for (const Piece& piece : pieces_of(plan)) {
        const std::string name = piece_name(parts.size());
        generators::banded_module(piece.plan, target, name)
            .compile({{Halide::OutputFileType::object, parts.emplace_back(work / (name + ".o"))}});
    }
    write_file(parts.emplace_back(work / "hooks.c"),
               std::string(embedded::hooks_header).append(embedded::hooks_source));
    write_file(parts.emplace_back(work / "runtime.a"),
               std::string_view(&halation_runtime_start, &halation_runtime_end));
    link_shared(parts, work / "fused.so");
    return read_file(work / "fused.so");
}

}  // namespace halation::compile
