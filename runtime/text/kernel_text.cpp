#include "text/kernel_text.h"

#include <cmath>
#include <numeric>
#include <span>

#include "core/limits.h"
#include "core/words.h"
#include "text/kernel_cells.h"
#include "text/kernel_labels.h"
#include "text/kernel_thousands.h"

namespace halation {
namespace {

/// Whoever catches it knows the file or flag.
struct Complaint : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Fraction {
    double numerator;
    double denominator;
};

/// A comma that is still in a cell is a decimal comma.
std::optional<Fraction> to_fraction(std::string_view cell) {
    const std::string text = replaced(cell, ",", ".");
    const std::size_t slash = text.find('/');
    const std::optional<double> numerator = to_decimal(text.substr(0, slash));
    const std::optional<double> denominator = slash == npos ? 1 : to_decimal(text.substr(slash + 1));
    return numerator && denominator ? std::optional(Fraction{*numerator, *denominator}) : std::nullopt;
}

std::string place(const TextRow& text, std::size_t row, std::size_t column) {
    const std::string line =
        text.line > 1 && text.line != static_cast<int>(row + 1) ? fmt::format(" (line {})", text.line) : "";
    return fmt::format("row {}{}, column {}", row + 1, line, column + 1);
}

Fraction read_cell(const TextRow& text, std::size_t row, std::size_t column) {
    const std::string& cell = text.cells[column];
    const std::optional<Fraction> fraction = to_fraction(cell);
    if (!fraction && is_grouped_number(cell)) {
        throw Complaint(fmt::format("{}: {} seems to have a thousands separator; write numbers without that",
                                    place(text, row, column), in_quotes(cell)));
    }
    if (!fraction || fraction->denominator == 0) {
        const std::string cause = cell.empty()
                                      ? "the cell is empty"
                                      : in_quotes(cell) + (fraction ? " divides by 0" : " is not a finite number");
        const bool may_be_title = row == 0 && column == 0 && text.line > 0 && !cell.empty() && !fraction;
        throw Complaint(fmt::format("{}: {}{}", place(text, row, column), cause,
                                    may_be_title ? "; if this line is a title, start it with #" : ""));
    }
    return *fraction;
}

void check_sides(std::size_t width, std::size_t height) {
    if (std::max(width, height) > max_kernel_side) {
        throw Complaint(
            fmt::format("a kernel of {}x{} is past the limit of {} a side", width, height, max_kernel_side));
    }
}

/// Refuses the two tables that other programs save, and that would read as another kernel than was meant.
void check_is_unambiguous(const std::vector<TextRow>& rows) {
    if (may_start_with_column_numbers(rows)) {
        throw Complaint(place(rows.front(), 0, 0) +
                        ": this row may be the column numbers that pandas writes; remove it (header=False), or if it "
                        "holds weights, write the first as 0.0");
    }
    const auto may_be_one_fraction = [](const TextRow& row) {
        return row.has_comma_between_digits && row.cells.size() == 2 && (row.cells[0] == "0" || row.cells[0] == "-0") &&
               row.cells[1].find_first_not_of("0123456789") == npos;
    };
    if (rows.size() > 2 && std::ranges::all_of(rows, may_be_one_fraction)) {
        throw Complaint(place(rows.front(), 0, 0) +
                        ": this may be one column with decimal commas; write decimal points, or for two columns put a "
                        "space after each comma");
    }
}

void check_has_no_thousands(std::span<const TextRow> rows) {
    if (const std::optional<Doubt> doubt = find_thousands(rows)) {
        throw Complaint(fmt::format("{}: {}", place(rows[doubt->row], doubt->row, doubt->column), doubt->cause));
    }
}

/// Fractions of whole numbers become whole weights over one divisor, so that 1/9 is exact.
Kernel kernel_of(const std::vector<Fraction>& cells, std::size_t width) {
    const std::size_t height = cells.size() / width;
    check_sides(width, height);
    constexpr std::int64_t largest_divisor = 1 << 20;
    std::int64_t divisor = 1;
    for (const Fraction& cell : cells) {
        const bool is_ratio = cell.numerator == std::floor(cell.numerator) &&
                              cell.denominator == std::floor(cell.denominator) &&
                              std::abs(cell.denominator) <= largest_divisor;
        divisor =
            is_ratio && divisor <= largest_divisor ? std::lcm(divisor, static_cast<std::int64_t>(cell.denominator)) : 0;
    }
    Kernel kernel{static_cast<int>(width), static_cast<int>(height), {}};
    kernel.divisor = divisor == 0 || divisor > largest_divisor ? 1 : static_cast<double>(divisor);
    for (const Fraction& cell : cells) {
        kernel.weights.push_back(cell.numerator * kernel.divisor / cell.denominator);
    }
    return kernel;
}

Kernel read_rows(std::span<const TextRow> rows) {
    if (rows.empty()) {
        throw Complaint("there are no numbers");
    }
    const std::size_t width = rows.front().cells.size();
    check_sides(width, rows.size());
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
                throw Complaint(fmt::format(
                    "{}: {} and {} have different marks, so one may part thousands; write numbers without that",
                    place(rows[row], row, column), in_quotes(with_point), in_quotes(with_comma)));
            }
        }
        if (rows[row].has_comma_between_digits && rows[row].has_spaces_between_cells) {
            throw Complaint(place(rows[row], row, 0) +
                            ": commas stand beside spaces or tabs, so they may be decimal "
                            "commas; write decimal points, or part the cells with ';'");
        }
        if (count != width) {
            throw Complaint(fmt::format("{}: this row has {} cells, but the first has {}",
                                        place(rows[row], row, std::min(count, width)), count, width));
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
    TextRow all;
    for (const TextRow& row : split_into_cells(replaced(text.substr(colon + 1), ";", "\n") + "\n", Dialect::sequence)) {
        all.cells.insert(all.cells.end(), row.cells.begin(), row.cells.end());
    }
    if (all.cells.empty() || std::ssize(all.cells) != std::int64_t{width} * height) {
        const std::size_t count = std::min<std::size_t>(all.cells.size(), std::int64_t{width} * height);
        throw Complaint(fmt::format("{}: {}x{} needs {} numbers, but there are {}",
                                    place(all, count / std::max(width, 1), count % std::max(width, 1)), width, height,
                                    std::int64_t{width} * height, all.cells.size()));
    }
    std::vector<Fraction> cells;
    for (auto first = all.cells.begin(); first != all.cells.end(); first += width) {
        const TextRow row{0, {first, first + width}};
        for (int column = 0; column < width; ++column) {
            cells.push_back(read_cell(row, cells.size() / width, column));
        }
    }
    Kernel kernel = kernel_of(cells, width);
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
        throw Complaint(
            "a .mat or .con file starts with libvips' line 'width height scale offset'; name a plain table .txt");
    }
    std::array<double, 4> header = {0, 0, 1, 0};
    for (std::size_t column = 0; column < rows.front().cells.size(); ++column) {
        const Fraction number = read_cell(rows.front(), 0, column);
        header.at(column) = number.numerator / number.denominator;
    }
    Kernel kernel = read_rows(rows.subspan(1));
    if (header[0] != kernel.width || header[1] != kernel.height) {
        throw Complaint(fmt::format(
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
        throw Complaint(raw.starts_with("MATLAB")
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
        check_is_unambiguous(rows);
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
