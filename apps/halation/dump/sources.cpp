#include "dump/sources.h"

#include <chrono>

#include "core/words.h"
#include "inspect/readable/readable.h"
#include "inspect/tokens.h"
#include "json.h"
#include "messages.h"
#include "whole_files.h"

namespace halation::dump {
namespace {

namespace fs = std::filesystem;

constexpr const char* record_name = "sources.json";

std::map<std::string, std::string> texts_as_dumped(const fs::path& folder) {
    const fs::path record = folder / record_name;
    try {
        return fs::exists(record) ? Json::parse(read_text_file(record)).get<std::map<std::string, std::string>>()
                                  : std::map<std::string, std::string>();
    } catch (const Json::exception&) {
        throw Error(Error::Kind::data,
                    fmt::format("{} is damaged, so edits cannot be told from what was dumped; make a new dump in "
                                "another folder, and copy your edited files there",
                                record.string()));
    }
}

/// A dump writes its source first, and a copy of its folder takes moments for each file but the data. A folder without
/// those files has only the exact form to go by.
bool was_saved_later(const fs::path& file, const std::string& program) {
    std::optional<fs::file_time_type> dumped;
    for (const std::string& name : {std::string("launches.json"), std::string("replay.bin"), program + ".cl"}) {
        if (const fs::path other = file.parent_path() / name; fs::exists(other) && !(dumped && name.ends_with(".cl"))) {
            dumped = std::max(dumped, std::optional(fs::last_write_time(other)));
        }
    }
    return dumped && fs::last_write_time(file) > *dumped + std::chrono::milliseconds(50);
}

/// The tokens without comments, and with each kernel's arguments by number, since `--stmt` renames some.
std::vector<std::string> code_of(std::string_view source) {
    const std::vector<inspect::KernelSignature> kernels = inspect::kernel_signatures(source);
    std::vector<inspect::Parameter> arguments;
    std::vector<std::string> code;
    for (const inspect::Token& token : inspect::tokenize(source)) {
        if (const auto kernel = std::ranges::find(kernels, token.text, &inspect::KernelSignature::name);
            kernel != kernels.end()) {
            arguments = kernel->parameters;
        }
        const auto argument = std::ranges::find(arguments, token.text, &inspect::Parameter::name);
        if (token.kind != inspect::Token::Kind::comment) {
            code.push_back(argument != arguments.end() ? fmt::format("@{}", argument - arguments.begin()) : token.text);
        }
    }
    return code;
}

/// JSON holds only UTF-8, and a traced program's comments may be in any encoding.
std::string as_recorded(const std::string& text) {
    return Json::parse(text_of(Json(as_typed(text))));
}

}  // namespace

std::string as_typed(std::string_view text) {
    std::string typed = replaced(text, "\r", "");
    return typed.erase(typed.find_last_not_of(" \t\n") + 1);
}

const SourceFile& ProgramFiles::to_build() const {
    if (!exact || !readable) {
        return exact ? *exact : readable.value();
    }
    if (!exact->is_edited || !readable->is_edited) {
        return readable->is_edited ? *readable : *exact;
    }
    // One search and replace in both files, or a copy of one over the other, leaves a single program.
    if (const std::vector<std::string> code = code_of(readable->text);
        code != code_of(exact->text) && code != code_of(inspect::readable_source(exact->text))) {
        throw Error(Error::Kind::data, fmt::format("{} and {} were both edited, and differ; delete the one that should "
                                                   "not run, or copy the other over it",
                                                   exact->path.string(), readable->path.string()));
    }
    return *exact;
}

std::map<std::string, ProgramFiles> source_files_in(const fs::path& folder) {
    const std::map<std::string, std::string> dumped = texts_as_dumped(folder);
    std::map<std::string, ProgramFiles> programs;
    for (const fs::path& path : fs::directory_iterator(folder)) {
        // Editors and macOS keep hidden files beside those that they have opened.
        if (path.extension() != ".cl" || path.filename().string().starts_with('.')) {
            continue;
        }
        const bool is_readable = path.stem().extension() == ".readable";
        const std::string name = is_readable ? path.stem().stem() : path.stem();
        SourceFile file{path, read_text_file(path)};
        if (const auto known = dumped.find(path.filename()); known != dumped.end()) {
            file.is_edited = as_recorded(file.text) != known->second;
            file.as_dumped = file.is_edited ? known->second : file.text;
        } else {
            file.is_edited = was_saved_later(path, name);
        }
        (is_readable ? programs[name].readable : programs[name].exact) = std::move(file);
    }
    return programs;
}

std::map<fs::path, std::string> files_keeping_edits(const fs::path& folder,
                                                    const std::map<std::string, DumpedSource>& sources) {
    std::map<std::string, std::string> dumped = texts_as_dumped(folder);
    std::map<fs::path, std::string> files;
    for (const auto& [name, source] : sources) {
        files[folder / name] = source.built;
        dumped[name] = as_recorded(source.own);
    }
    const auto spare = [&](const SourceFile& file) {
        const auto source = sources.find(file.path.filename());
        if (source == sources.end() || as_typed(file.text) == as_typed(source->second.own)) {
            return;
        }
        if (file.is_edited) {
            files.erase(file.path);
            say("note", fmt::format("{} was edited, so it is kept; delete it, and dump again, for the unedited file",
                                    file.path.string()));
        } else if (!file.as_dumped) {
            fs::path aside = file.path.string() + ".old";
            for (int number = 2; fs::exists(aside); ++number) {
                aside = fmt::format("{}.old{}", file.path.string(), number);
            }
            fs::copy_file(file.path, aside);
            say("note", fmt::format("{} may hold an edit, so it is kept as {}", file.path.string(), aside.string()));
        }
    };
    for (const auto& [name, program] : source_files_in(folder)) {
        for (const std::optional<SourceFile>& file : {program.exact, program.readable}) {
            file ? spare(*file) : void();
        }
    }
    files[folder / record_name] = text_of(dumped);
    return files;
}

}  // namespace halation::dump
