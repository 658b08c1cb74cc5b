#include "support/folder.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

namespace halation::testing {
namespace {

namespace fs = std::filesystem;

std::map<fs::path, std::size_t> snapshot() {
    std::map<fs::path, std::size_t> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(".")) {
        files[entry] = entry.is_regular_file() ? std::hash<std::string>{}(contents_of(entry)) : 0;
    }
    return files;
}

}  // namespace

std::string contents_of(const fs::path& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return contents.str();
}

void save(const fs::path& path, std::string_view contents) {
    std::ofstream(path, std::ios::binary) << contents;
}

Samples samples_in(const fs::path& path) {
    return samples_of(io::read(path).image.view());
}

InFolder::InFolder() {
    std::string name = fs::temp_directory_path() / "halation-test-XXXXXX";
    root_ = mkdtemp(name.data());
    fs::permissions(root_, fs::perms::all);
    fs::create_directory(root_ / "work");
    fs::current_path(root_ / "work");
}

InFolder::~InFolder() {
    fs::current_path(before_);
    std::error_code ignored;
    fs::remove_all(root_, ignored);
}

Outcome InFolder::shell(const std::string& command) const {
    save(root_ / "command",
         fmt::format("set -eo pipefail\nexport SOURCE='{}' BUILD='{}'\nPATH=$BUILD/bin:'{}':$PATH\n{}\n",
                     HALATION_SOURCE, HALATION_BUILD, HALATION_TOOLS, command));
    const int status = std::system("bash ../command </dev/null >../out 2>../err");
    return {WEXITSTATUS(status), contents_of(root_ / "out"), contents_of(root_ / "err")};
}

Outcome InFolder::succeed(const std::string& command) const {
    Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 0) << command.substr(0, 300) << "\n" << outcome.out.substr(0, 4000) << outcome.err;
    return outcome;
}

void InFolder::refuse(const std::string& command, int status, const std::string& cause) const {
    SCOPED_TRACE(command);
    const auto before = snapshot();
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(snapshot(), before);
}

Samples InFolder::make_image(const fs::path& path, const Shape& shape, const io::Metadata& metadata) {
    const Image image = random_image(shape, random_);
    io::write(path, image.view(), metadata);
    return samples_of(image.view());
}

}  // namespace halation::testing
