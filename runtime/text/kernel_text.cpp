#include "text/kernel_text.h"

#include <cmath>
#include <numeric>

#include "core/limits.h"
#include "text/kernel_cells.h"

namespace halation {
namespace {

Fraction read_cell(const TextRow& text, std::size_t row, std::size_t column) {
    const std::string& cell = text.cells[column];
    const std::optional<Fraction> fraction = to_fraction(cell);
    if (!fraction && is_grouped_number(cell)) {
        refuse_cell(text, row, column,
                    in_quotes(cell) + " seems to have a thousands separator; write numbers without that");
    }
    if (cell.empty()) {
        refuse_cell(text, row, column, "the cell is empty");
    }
    if (!fraction) {
        const bool may_be_title = row == 0 && column == 0 && text.line > 0;
        refuse_cell(text, row, column,
                    in_quotes(cell) + " is not a finite number" +
                        (may_be_title ? "; if this line is a title, start it with #" : ""));
    }
    if (fraction->denominator == 0) {
        refuse_cell(text, row, column, in_quotes(cell) + " divides by 0");
    }
    return *fraction;
}

/// Refuses lines that are all like "0,25", which are two columns unless the commas are decimal commas.
void check_has_no_cut_decimals(std::span<const TextRow> rows) {
    const auto may_be_one_fraction = [](const TextRow& row) {
        return row.has_comma_between_digits && row.cells.size() == 2 && (row.cells[0] == "0" || row.cells[0] == "-0") &&
               is_digits(row.cells[1]);
    };
    if (rows.size() > 2 && std::ranges::all_of(rows, may_be_one_fraction)) {
        refuse_cell(rows.front(), 0, 0,
                    "this may be one column with decimal commas; write decimal points, or for two columns put a "
                    "space after each comma");
    }
}

/// Fractions of whole numbers become whole weights over one divisor, so that 1/9 is exact.
Kernel kernel_of(const std::vector<Fraction>& cells, std::size_t width) {
    constexpr std::int64_t largest_divisor = 1 << 20;
    std::int64_t divisor = 1;
    for (const Fraction& cell : cells) {
        const bool is_ratio = cell.numerator == std::floor(cell.numerator) &&
                              cell.denominator == std::floor(cell.denominator) &&
                              std::abs(cell.denominator) <= largest_divisor;
        divisor =
            is_ratio && divisor <= largest_divisor ? std::lcm(divisor, static_cast<std::int64_t>(cell.denominator)) : 0;
    }
    Kernel kernel{static_cast<int>(width), static_cast<int>(cells.size() / width), {}};
    kernel.divisor = divisor == 0 || divisor > largest_divisor ? 1 : static_cast<double>(divisor);
    for (const Fraction& cell : cells) {
        kernel.weights.push_back(cell.numerator * kernel.divisor / cell.denominator);
    }
    return kernel;
}

Kernel read_rows(std::span<const TextRow> rows) {
    if (rows.empty()) {
        throw std::runtime_error("there are no numbers");
    }
    const std::size_t width = rows.front().cells.size();
    if (std::max(width, rows.size()) > max_kernel_side) {
        throw std::runtime_error(
            fmt::format("a kernel of {}x{} is past the limit of {} a side", width, rows.size(), max_kernel_side));
    }
    std::vector<Fraction> cells;
    std::string with_point, with_comma;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::size_t count = rows[row].cells.size();
        for (std::size_t column = 0; column < count; ++column) {
            cells.push_back(read_cell(rows[row], row, column));
            const std::string& cell = rows[row].cells[column];
            with_point = cell.find('.') != npos ? cell : with_point;
            with_comma = cell.find(',') != npos ? cell : with_comma;
            if (!with_point.empty() && !with_comma.empty()) {
                refuse_cell(
                    rows[row], row, column,
                    fmt::format("{} and {} have different marks, so one may part thousands; write numbers without that",
                                in_quotes(with_point), in_quotes(with_comma)));
            }
        }
        if (rows[row].has_comma_between_digits && rows[row].has_spaces_between_cells) {
            refuse_cell(
                rows[row], row, 0,
                "commas stand beside spaces or tabs, so they may be decimal commas; write decimal points, or part "
                "the cells with ';'");
        }
        if (count != width) {
            refuse_cell(rows[row], row, std::min(count, width),
                        fmt::format("this row has {} cells, but the first has {}", count, width));
        }
    }
    return kernel_of(cells, width);
}

/// ImageMagick's "WxH+X+Y: cells", where the cells run on whatever parts them. Nothing if the text is not of that kind.
std::optional<Kernel> read_with_geometry(std::string_view text) {
    const std::size_t colon = text.find(':');
    const std::string_view geometry = trimmed(text.substr(0, colon));
    const std::vector<std::string_view> parts = split(geometry, "+");
    if (colon == npos || geometry.empty() || geometry.find_first_not_of("0123456789xX+") != npos ||
        parts.size() % 2 == 0 || parts.size() > 3) {
        return std::nullopt;
    }
    const auto [width, height] = parse_size("the size", parts[0]);
    // The cells are laid out anew, in rows of that width.
    const int row_length = std::max(width, 1);
    std::vector<TextRow> rows;
    std::int64_t count = 0;
    for (const TextRow& line :
         split_into_cells(replaced(text.substr(colon + 1), ";", "\n") + "\n", Dialect::sequence)) {
        for (const std::string& cell : line.cells) {
            if (count++ % row_length == 0) {
                rows.emplace_back();
            }
            rows.back().cells.push_back(replaced(cell, ",", "."));
        }
    }
    if (const std::int64_t needed = std::int64_t{width} * height; count == 0 || count != needed) {
        refuse_cell({}, std::min(count, needed) / row_length, std::min(count, needed) % row_length,
                    fmt::format("{}x{} needs {} numbers, but there are {}", width, height, needed, count));
    }
    Kernel kernel = read_rows(rows);
    if (parts.size() == 3) {
        kernel.anchor = {parse_integer("the anchor", parts[1]), parse_integer("the anchor", parts[2])};
    }
    return kernel;
}

/// libvips' first line is "width height [scale [offset]]".
Kernel read_with_vips_header(std::span<const TextRow> rows) {
    // No row of weights can be lost here, since the header gives their number.
    while (rows.size() > 1 && is_title(rows.front(), npos)) {
        rows = rows.subspan(1);
    }
    if (rows.size() < 2 || rows.front().cells.size() < 2 || rows.front().cells.size() > 4) {
        throw std::runtime_error(
            "a .mat or .con file starts with libvips' line 'width height scale offset'; name a plain table .txt");
    }
    std::array<double, 4> header = {0, 0, 1, 0};
    for (std::size_t column = 0; column < rows.front().cells.size(); ++column) {
        const Fraction number = read_cell(rows.front(), 0, column);
        header.at(column) = number.numerator / number.denominator;
    }
    Kernel kernel = read_rows(rows.subspan(1));
    if (header[0] != kernel.width || header[1] != kernel.height) {
        throw std::runtime_error(fmt::format(
            "row 1, column 1: libvips' header says {}x{}, but {}x{} numbers follow; name a plain table .txt", header[0],
            header[1], kernel.width, kernel.height));
    }
    // The header vouches for the cuts, and libvips' points are decimal points. A comma within a cell is not libvips'.
    const auto has_comma = [](const std::string& cell) { return cell.find(',') != npos; };
    if (std::ranges::any_of(rows, [&](const TextRow& row) { return std::ranges::any_of(row.cells, has_comma); })) {
        check_has_no_thousands(rows);
    }
    // libvips itself writes a scale of 0 for kernels that sum to 0.
    kernel.divisor *= header[2] == 0 ? 1 : header[2];
    kernel.bias = header[3];
    return kernel;
}

/// `extension` is that of the file, in lower case. Text from the command line has none at all.
Kernel read_numbers(std::string_view raw, const std::optional<std::string>& extension) {
    if (raw.find('\0') != npos) {
        throw std::runtime_error(raw.starts_with("MATLAB")
                                     ? "MATLAB's binary files cannot be read; save the matrix with writematrix"
                                     : "this is UTF-16 or not text at all; save it as UTF-8 text or CSV");
    }
    const std::string text = plain_text(raw);
    if (extension == ".mat" || extension == ".con") {
        return read_with_vips_header(split_into_cells(text, Dialect::plain));
    }
    if (std::optional<Kernel> kernel = read_with_geometry(text)) {
        return std::move(*kernel);
    }
    const Dialect dialect = extension == ".csv" ? Dialect::csv : extension == ".tsv" ? Dialect::tsv : Dialect::plain;
    std::vector<TextRow> rows = split_into_cells(text, dialect);
    const std::size_t with_labels = rows.size();
    drop_labels(rows);
    // Brackets, or a line of labels, show that the rows are weights.
    if (extension && rows.size() == with_labels && text.find('[') == npos) {
        check_has_no_column_numbers(rows);
        check_has_no_cut_decimals(rows);
    }
    // Numbers in brackets or in a single argument are code, which has no thousands separators.
    if ((extension || trimmed(text).find('\n') != npos) && !is_bracketed_array(text)) {
        check_has_no_thousands(rows);
    }
    return read_rows(rows);
}

}  // namespace

Kernel parse_kernel(std::string_view text) {
    if (is_kernel_name(text)) {
        return named_kernel(text);
    }
    try {
        return read_numbers(text, std::nullopt);
    } catch (const std::runtime_error& complaint) {
        const bool is_one_word =
            text.find_first_of(",; \t\n[") == npos && text.find_first_not_of("0123456789+-./e:x") != npos;
        if (!is_one_word) {
            throw Error(Error::Kind::usage, fmt::format("--kernel: {}", complaint.what()));
        }
        const std::string known = kernel_names();
        std::vector<std::string_view> names = split(known, " ");
        std::ranges::for_each(names, [](std::string_view& name) { name = name.substr(0, name.find_first_of(":,")); });
        throw Error(Error::Kind::usage,
                    fmt::format("--kernel: {} is not a number, a file or one of {}{}", in_quotes(text), known,
                                did_you_mean(text.substr(0, text.find(':')), names)));
    }
}

Kernel parse_kernel_file(std::string_view contents, std::string_view file_name) {
    try {
        return read_numbers(contents, lower_case(file_name.substr(std::min(file_name.rfind('.'), file_name.size()))));
    } catch (const std::runtime_error& complaint) {
        throw Error(Error::Kind::data, fmt::format("{}: {}", file_name, complaint.what()));
    }
}

}  // namespace halation
