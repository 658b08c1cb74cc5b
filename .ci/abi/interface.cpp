// The released types and return types, as a program that uses the public headers sees them.
//
// A library's symbols name its functions and their parameters, but neither what they return nor what the types hold.
// This file is built into a small library with debugging information, so that abidiff can compare those too. It names
// each type, since abidiff does not look for them inside std::vector or std::variant.
#include <type_traits>

#include "halation/files.h"
#include "halation/halation.h"
#include "halation/io.h"

using namespace halation;

extern "C" {

void image_types(SampleType, Shape*, ConstImageView*, ImageView*, Image*, Error*, Error::Kind) {}
void stage_types(Anchor*, Kernel*, Border, Alpha, Stage*, Chain*, KernelLoader*) {}
void filter_types(Convolve*, GaussianBlur*, BoxBlur*, Sharpen*, Gradient*, Gradient::Operator, Gradient::Component,
                  Edges*, Ramp*) {}
void running_types(Backend, View, Options*, Report*, Rows*, Filter*, DeviceInfo*, Device*, DeviceImage*) {}
void file_types(io::Format, io::Resolution*, io::Metadata*, io::ImageFile*, io::WriteOptions*) {}
void pipeline_types(Pipeline*, PipelineOptions*, LastChannel, InputMeaning*, OutputMeaning*, Placement*, FurtherImage*,
                    OpenClProgram*, TransferCurve*, ConstArrayView*, ArrayView*) {}
void file_filtering_types(io::FileOptions*, io::FileReport*, io::Message*, io::Message::Kind) {}
}

template <typename Expected, typename Returned>
constexpr bool is = std::is_same_v<Expected, Returned>;

inline void return_types(Filter& filter, Device& device, DeviceImage& on_device, ImageView& view, Chain& chain) {
    static_assert(is<Chain, decltype(parse_chain(""))>);
    static_assert(is<Kernel, decltype(parse_kernel(""))>);
    static_assert(is<bool, decltype(is_available(Backend::cpu))>);
    static_assert(is<Report, decltype(apply_chain(chain, view, view))>);
    static_assert(is<Image, decltype(apply_chain(chain, view))>);
    static_assert(is<Shape, decltype(filter.output_shape())>);
    static_assert(is<Backend, decltype(filter.backend())>);
    static_assert(is<std::string, decltype(filter.describe())>);
    static_assert(is<Report, decltype(filter.run(view, view))>);
    static_assert(is<Report, decltype(filter.run(on_device, on_device))>);
    // A new overload would make these two ambiguous.
    static_assert(is<Report, decltype(filter.run({}, view))>);
    static_assert(std::is_member_function_pointer_v<decltype(&Filter::run_band)>);
    static_assert(is<Rows, decltype(filter.input_rows({}))>);
    static_assert(is<int, decltype(filter.band_rows())>);
    static_assert(is<Report, decltype(filter.run_band(view, 0, view, 0))>);
    static_assert(is<std::vector<DeviceInfo>, decltype(Device::list())>);
    static_assert(is<Device, decltype(Device::open())>);
    static_assert(is<Device, decltype(Device::wrap(nullptr))>);
    static_assert(is<const DeviceInfo&, decltype(device.info())>);
    static_assert(is<Image, decltype(device.pinned_image({}))>);
    static_assert(is<DeviceImage, decltype(DeviceImage::wrap(device, nullptr, {}))>);
    static_assert(is<io::ImageFile, decltype(io::read(""))>);
    static_assert(is<Kernel, decltype(io::load_kernel(""))>);
}

inline void return_types(Pipeline& pipeline, Filter& filter, ImageView& view, ArrayView& array,
                         DeviceImage& on_device) {
    static_assert(is<bool, decltype(pipeline.reads_input())>);
    static_assert(is<std::vector<std::string>, decltype(pipeline.further_images())>);
    static_assert(is<Filter, decltype(pipeline.plan({}))>);
    static_assert(is<std::vector<OpenClProgram>, decltype(pipeline.opencl_programs({}))>);
    static_assert(is<OutputMeaning, decltype(filter.output_meaning())>);
    static_assert(is<Report, decltype(filter.run_array(array, array))>);
    static_assert(is<Report, decltype(filter.run_with({}, view))>);
    static_assert(is<Report, decltype(filter.run_with({}, array))>);
    static_assert(is<Report, decltype(filter.run_with({}, on_device))>);
    static_assert(is<Report, decltype(filter.run_band_with({}, 0, view, 0))>);
    static_assert(is<std::vector<std::string>, decltype(pipeline.outputs())>);
    static_assert(is<Pipeline, decltype(pipeline.with_output(""))>);
    static_assert(is<Pipeline, decltype(pipeline.with_all_outputs())>);
    static_assert(is<std::vector<Shape>, decltype(filter.output_shapes())>);
    static_assert(is<std::vector<OutputMeaning>, decltype(filter.output_meanings())>);
    static_assert(is<Report, decltype(filter.run_all({}, std::span(&view, 1)))>);
    static_assert(is<Report, decltype(filter.run_all({}, std::span(&array, 1)))>);
    static_assert(is<Shape, decltype(ConstArrayView().page_shape())>);
    static_assert(is<int, decltype(io::filter_files(pipeline, {}, ""))>);
    static_assert(is<std::vector<io::ImageFile>, decltype(io::read_pages(""))>);
}
