// GeoTIFF ties pixels to the map by one tie point and a pixel size, by a matrix, by several tie points, or by rational
// polynomials. Each is a function of the position in the input, so the result's is that function after the placement.
#include <fmt/format.h>

#include <cmath>

#include "core/words.h"
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"

namespace halation::io {
namespace {

constexpr int pixel_scale_tag = 33550;
constexpr int tie_points_tag = 33922;
constexpr int transformation_tag = 34264;
constexpr int key_directory_tag = 34735;
constexpr int double_keys_tag = 34736;
constexpr int ascii_keys_tag = 34737;
constexpr int polynomials_tag = 50844;

bool pixel_is_point(const Directory& tags) {
    constexpr double raster_type_key = 1025, point = 2;
    const std::vector<double> keys = tags.numbers(key_directory_tag);
    for (std::size_t at = 4; at + 3 < keys.size(); at += 4) {
        if (keys[at] == raster_type_key) {
            return keys[at + 3] == point;
        }
    }
    return false;
}

/// `matrix` has rows of 4, and takes (x, y, z, 1) in the image to the map.
void move_matrix(std::vector<double>& matrix, const Placement& place) {
    for (std::size_t row = 0; row < matrix.size(); row += 4) {
        matrix[row + 3] += matrix[row] * place.left + matrix[row + 1] * place.top;
        matrix[row] *= place.step_x;
        matrix[row + 1] *= place.step_y;
        if (place.is_transposed) {
            std::swap(matrix[row], matrix[row + 1]);
        }
    }
}

void correct_polynomials(Annotations& annotations, const Placement& place) {
    constexpr std::size_t count = 92, row_offset = 2, column_offset = 3, row_scale = 7, column_scale = 8;
    std::vector<double> numbers = annotations.tiff_tags.numbers(polynomials_tag);
    if (numbers.size() == count && !place.is_transposed) {
        numbers[row_offset] = (numbers[row_offset] - place.top) / place.step_y;
        numbers[column_offset] = (numbers[column_offset] - place.left) / place.step_x;
        numbers[row_scale] /= place.step_y;
        numbers[column_scale] /= place.step_x;
        annotations.tiff_tags.set(polynomials_tag, TIFF_DOUBLE, numbers);
    } else if (annotations.tiff_tags.fields.erase(polynomials_tag) != 0) {
        annotations.left_out.emplace_back("rational polynomial coefficients");
    }
}

}  // namespace

bool is_georeferencing(int tag) {
    return tag == pixel_scale_tag || tag == tie_points_tag || tag == transformation_tag || tag == key_directory_tag ||
           tag == double_keys_tag || tag == ascii_keys_tag || tag == polynomials_tag;
}

void correct_georeferencing(Annotations& annotations, const Change& change) {
    Directory& tags = annotations.tiff_tags;
    if (change.is_displaced &&
        std::erase_if(tags.fields, [](const auto& field) { return is_georeferencing(field.first); }) != 0) {
        annotations.notes.emplace_back("the result no longer lies on its input, so its georeferencing was left out");
    }
    const Placement place = pixel_is_point(tags) ? change.placement.between_centres() : change.placement;
    std::vector<double> scale = tags.numbers(pixel_scale_tag);
    // Each tie point is x, y and z in the image, and then on the map.
    std::vector<double> ties = tags.numbers(tie_points_tag);
    std::vector<double> matrix = tags.numbers(transformation_tag);
    if (scale.size() >= 2 && ties.size() == 6) {
        // The map's y grows upwards.
        std::vector<double> grid = {scale[0], 0,         0, ties[3] - ties[0] * scale[0],  //
                                    0,        -scale[1], 0, ties[4] + ties[1] * scale[1],  //
                                    0,        0,         0, 0,
                                    0,        0,         0, 1};
        move_matrix(grid, place);
        if (place.step_x > 0 && place.step_y > 0 && !place.is_transposed) {
            scale[0] = grid[0];
            scale[1] = -grid[5];
            tags.set(pixel_scale_tag, TIFF_DOUBLE, scale);
            tags.set(tie_points_tag, TIFF_DOUBLE, {0, 0, ties[2], grid[3], grid[7], ties[5]});
        } else {
            tags.fields.erase(pixel_scale_tag);
            tags.fields.erase(tie_points_tag);
            tags.set(transformation_tag, TIFF_DOUBLE, grid);
        }
    } else {
        for (std::size_t at = 0; at + 5 < ties.size(); at += 6) {
            std::tie(ties[at], ties[at + 1]) = place.moved(ties[at], ties[at + 1]);
        }
        if (!ties.empty()) {
            tags.set(tie_points_tag, TIFF_DOUBLE, ties);
        }
        if (scale.size() >= 2) {
            scale[0] *= place.step_x;
            scale[1] *= place.step_y;
            tags.set(pixel_scale_tag, TIFF_DOUBLE, scale);
        }
    }
    if (matrix.size() == 16) {
        move_matrix(matrix, place);
        tags.set(transformation_tag, TIFF_DOUBLE, matrix);
    }
    correct_polynomials(annotations, change.placement.between_centres());
}

GeoTransform moved_transform(const GeoTransform& transform, const Placement& place) {
    std::vector<double> matrix = {transform[1], transform[2], 0, transform[0],  //
                                  transform[4], transform[5], 0, transform[3]};
    move_matrix(matrix, place);
    return {matrix[3], matrix[0], matrix[1], matrix[7], matrix[4], matrix[5]};
}

std::optional<std::string> corrected_world_file(const std::string& text, const Placement& place) {
    std::vector<double> lines;
    for (const std::string_view word : split(text, " \t\r\n")) {
        if (const std::optional<double> number = gdal_number(word); number && std::isfinite(*number)) {
            lines.push_back(*number);
        }
    }
    if (lines.size() < 6) {
        return std::nullopt;
    }
    if (place == Placement{}) {
        return text;
    }
    // The lines are the step of one column on the map, the step of one row, and the centre of the first pixel.
    const GeoTransform moved =
        moved_transform({lines[4], lines[0], lines[2], lines[5], lines[1], lines[3]}, place.between_centres());
    std::string corrected;
    for (const std::size_t index : {1, 4, 2, 5, 0, 3}) {
        // Adding 0 turns -0 into 0.
        corrected += fmt::format("{}\n", moved.at(index) + 0.0);
    }
    return corrected;
}

}  // namespace halation::io
