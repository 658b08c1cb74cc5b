// halation_generator, which only the build runs:
//
//   halation_generator table LIST FOLDER               FOLDER/prebuilt_table.cpp, and for each variant FOLDER/NAME.txt
//   halation_generator runtime TARGET OBJECT           Halide's runtime
//   halation_generator pipeline NAME.txt BACKEND TARGET OBJECT [SOURCE.cl]
//
// A variant's text file changes only if its pipeline does, so that work on the planner does not rebuild them all.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "core/words.h"
#include "kernel.h"
#include "variant.h"

namespace halation::generators {
namespace {

namespace fs = std::filesystem;

void write_if_changed(const fs::path& path, const std::string& text) {
    std::ifstream before(path);
    if (std::string(std::istreambuf_iterator<char>(before), {}) != text) {
        std::ofstream file(path);
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file << text << std::flush;
    }
}

void write_table(const fs::path& list, const fs::path& folder) {
    std::vector<Variant> variants;
    std::ifstream lines(list);
    for (std::string line; std::getline(lines, line);) {
        const Variant& variant = variants.emplace_back(Variant::parse(line));
        std::string text = fmt::format("{}\n{}\n", line, variant.signature());
        for (int step = variant.first; step <= variant.last; ++step) {
            text += variant.plan[step].description + "\n";
        }
        const Fields fields = variant.segment().arguments();
        std::ranges::for_each(fields.numbers, [&](const Fields::Number& number) { text += number.name + " "; });
        std::ranges::for_each(fields.tables, [&](const Fields::Table& table) { text += table.name + " "; });
        write_if_changed(folder / (variant.name + ".txt"), text + "\n");
    }
    write_if_changed(folder / "prebuilt_table.cpp", table_source(variants));
}

void write_pipeline(const std::vector<std::string>& words) {
    using Halide::OutputFileType;
    std::ifstream file(words.at(1));
    std::string line;
    std::getline(file, line);
    const Variant variant = Variant::parse(line);
    std::map<OutputFileType, std::string> outputs = {{OutputFileType::object, words.at(4)}};
    if (words.size() > 5) {
        outputs[OutputFileType::device_code] = words[5];
    }
    prebuilt_kernel(variant.segment(), variant.specialisation, variant.is_large, Halide::Target(words.at(3)),
                    variant.name + "_" + words.at(2))
        .compile(outputs);
}

}  // namespace
}  // namespace halation::generators

int main(int count, char** arguments) {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    try {
        if (words.at(0) == "table") {
            halation::generators::write_table(words.at(1), words.at(2));
        } else if (words.at(0) == "runtime") {
            Halide::compile_standalone_runtime(words.at(2), Halide::Target(words.at(1)));
        } else {
            halation::generators::write_pipeline(words);
        }
        return 0;
    } catch (const Halide::Error& failure) {
        std::cerr << failure.what() << "\n";
    } catch (const std::exception& failure) {
        std::cerr << failure.what() << "\n";
    }
    return 1;
}
