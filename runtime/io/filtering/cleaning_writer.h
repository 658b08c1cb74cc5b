#pragma once

#include <mutex>
#include <tuple>

#include "io/formats/codec.h"
#include "io/formats/srgb_converter.h"

namespace halation::io {

/// What is to be taken out of the pages on their way to a file.
struct Cleaning {
    /// All metadata goes, once the colours have been converted to sRGB.
    bool strips = false;
    bool keeps_location = false;
};

/// Stands in front of a format's writer, and leaves out the location or all metadata.
class CleaningWriter final : public Writer {
public:
    /// `output` must outlive it.
    CleaningWriter(OutputFile& output, Format format, const Encoding& encoding, const Cleaning& cleaning);

    void start_page(Header& header) override;
    void write(ConstImageView rows) override;
    void end_page() override { writer_->end_page(); }
    void finish() override { writer_->finish(); }
    [[nodiscard]] std::function<void()> prepare_page(Header& header, ConstImageView page) override;

private:
    /// Cleans the header, on any thread. Returns what converts the page's pixels, or null if they stay as they are.
    [[nodiscard]] std::shared_ptr<const SrgbConverter> clean(Header& header);
    [[nodiscard]] std::shared_ptr<const SrgbConverter> strip(Header& header);
    [[nodiscard]] SrgbConverter::Layout layout_of(const Header& header) const;
    [[nodiscard]] std::shared_ptr<const SrgbConverter> converter_for(const ColourSpace& space,
                                                                     const std::string& profile,
                                                                     const SrgbConverter::Layout& layout);

    std::unique_ptr<Writer> writer_;
    Format format_;
    Encoding encoding_;
    Cleaning cleaning_;

    // The page that is being streamed.
    std::shared_ptr<const SrgbConverter> converter_;
    Image converted_;

    /// The pages of a file mostly share their colours, and a converter takes milliseconds to make.
    using Made = std::tuple<std::string, TransferCurve, Primaries, SrgbConverter::Layout>;
    std::mutex last_mutex_;
    std::optional<Made> last_made_;
    std::shared_ptr<const SrgbConverter> last_converter_;
};

}  // namespace halation::io
