// Samples as text, each with the fewest digits that give it back.
#include <fmt/format.h>

#include "core/types.h"
#include "core/views.h"
#include "core/words.h"
#include "io/formats/codec.h"

namespace halation::io {
namespace {

class CsvWriter final : public Writer {
public:
    using Writer::Writer;

    void start_page(Header& /*header*/) override {}

    void write(ConstImageView rows) override {
        with_sample_type(rows.shape.type, [&]<typename Sample>(Sample) {
            for (int y = 0; y < rows.shape.height; ++y) {
                const std::span samples(reinterpret_cast<const Sample*>(row_of(rows, y)),
                                        rows.shape.row_bytes() / sizeof(Sample));
                // The sign of a NaN depends on the processor.
                file.write(replaced(fmt::format("{}\n", fmt::join(samples, ",")), "-nan", "nan"));
            }
        });
    }
};

}  // namespace

std::unique_ptr<Writer> start_csv(OutputFile& file, const Encoding& /*encoding*/) {
    return std::make_unique<CsvWriter>(file);
}

}  // namespace halation::io
