#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "halation/io.h"
#include "support/images.h"

namespace halation::testing {

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

[[nodiscard]] std::string contents_of(const std::filesystem::path& path);
void save(const std::filesystem::path& path, std::string_view contents);
[[nodiscard]] Samples samples_in(const std::filesystem::path& path);

/// Runs a test in an empty folder. Commands go to bash, which finds `halation`, $SOURCE and $BUILD.
class InFolder : public ::testing::Test {
protected:
    InFolder();
    ~InFolder() override;

    [[nodiscard]] Outcome shell(const std::string& command) const;
    /// Expects status 0.
    Outcome succeed(const std::string& command) const;  // NOLINT(modernize-use-nodiscard)
    /// Expects that status, one line that holds `cause`, and no file added, changed or removed.
    void refuse(const std::string& command, int status, const std::string& cause) const;
    /// Writes a random image, and returns it.
    Samples make_image(const std::filesystem::path& path, const Shape& shape, const io::Metadata& metadata = {});

    Random random_;

private:
    std::filesystem::path before_ = std::filesystem::current_path();
    std::filesystem::path root_;
};

}  // namespace halation::testing
