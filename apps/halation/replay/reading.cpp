#include "replay/reading.h"

#include <zlib.h>

#include "core/words.h"
#include "dump/edits.h"
#include "json.h"
#include "whole_files.h"

namespace halation::replay {
namespace {

namespace fs = std::filesystem;

void check_whole(bool is_whole, const fs::path& file, std::string_view cause) {
    if (!is_whole) {
        throw Error(Error::Kind::data, fmt::format("{} {}; dump again", file.string(), cause));
    }
}

std::string contents_of(const fs::path& file) {
    check_whole(fs::is_regular_file(file), file, "is missing, so the dump is incomplete");
    return read_file(file);
}

/// An edit of an earlier release's dump has no original but the program's other form.
void take_source(StoredRun& stored, std::size_t index, const dump::ProgramFiles& files) {
    dump::Program& program = stored.run.programs[index];
    const dump::SourceFile& built = files.to_build();
    const std::optional<dump::SourceFile>& other =
        files.exact && built.path == files.exact->path ? files.readable : files.exact;
    program.source = program.own_source = built.text;
    if (!built.is_edited) {
        return;
    }
    if (files.exact && files.exact->as_dumped) {
        program.own_source = *files.exact->as_dumped;
    } else if (built.as_dumped || (other && !other->is_edited)) {
        program.own_source = built.as_dumped ? *built.as_dumped : other->text;
    } else {
        stored.notes.push_back(fmt::format("{} has no original to be timed against", built.path.string()));
        return;
    }
    stored.edits[index] = built.path;
    for (const trace::Misfit& misfit : dump::misfits_of(built, program.own_source)) {
        if (stored.run.kernels.contains({index, misfit.kernel})) {
            throw Error(Error::Kind::data, misfit.complaint);
        }
    }
}

}  // namespace

StoredRun read_dump(const fs::path& folder) {
    if (!fs::is_directory(folder)) {
        throw Error(Error::Kind::data,
                    fmt::format("{}: there is no such folder; --dump-opencl makes one", folder.string()));
    }
    const fs::path calls = folder / "replay.c", data = folder / "replay.bin", list = folder / "launches.json";
    StoredRun stored;
    stored.run = calls_in(contents_of(calls), calls);
    stored.data = contents_of(data);
    const std::uint64_t bytes = stored.run.uploads.bytes + stored.run.downloads.bytes;
    check_whole(stored.data.size() == bytes, data,
                fmt::format("is damaged: it has {} bytes, but the run's transfers have {}", stored.data.size(), bytes));
    const Json facts = Json::parse(contents_of(list), nullptr, false);
    check_whole(facts.is_object(), list, "is damaged");
    if (facts.contains("replay_bin_crc32")) {
        check_whole(facts["replay_bin_crc32"] == crc32_z(0, reinterpret_cast<const Bytef*>(stored.data.data()), bytes),
                    data, "is damaged, or comes from another run than launches.json");
        std::ignore = contents_of(folder / "sources.json");
    } else if (!fs::exists(folder / "sources.json")) {
        stored.notes.emplace_back(
            "this dump is of an earlier release, and does not keep its source as it was dumped. A file counts as "
            "edited "
            "if it was saved after the dump, and the program's other form then stands for the original");
    }
    const std::map<std::string, dump::ProgramFiles> sources = dump::source_files_in(folder);
    for (std::size_t index = 0; index < stored.run.programs.size(); ++index) {
        dump::Program& program = stored.run.programs[index];
        if (program.form == trace::NewProgram::Form::text && sources.contains(program.name)) {
            take_source(stored, index, sources.at(program.name));
            program.kernels = inspect::kernel_signatures(program.own_source);
        } else {
            program.source = program.own_source = contents_of(folder / program.file_name());
        }
    }
    return stored;
}

}  // namespace halation::replay
