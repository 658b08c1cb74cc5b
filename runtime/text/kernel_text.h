#pragma once

#include <string>
#include <string_view>

#include "halation/kernel.h"

namespace halation {

/// Whether `text` is a kernel's name, with or without parameters ("sharpen", "disk:3"). A name wins over a file.
[[nodiscard]] bool is_kernel_name(std::string_view text);

[[nodiscard]] Kernel named_kernel(std::string_view text);
/// For help and error messages.
[[nodiscard]] std::string kernel_names();

/// Reads the bytes of a text file. The extension of `file_name`, in any case, picks the dialect: `.mat` and `.con`
/// have libvips' header, and `.csv` and `.tsv` name their separator. Errors are `Kind::data` and name the file.
[[nodiscard]] Kernel parse_kernel_file(std::string_view contents, std::string_view file_name);

}  // namespace halation
