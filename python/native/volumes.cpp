// The steps that `halation.ndimage` runs.
#include <cstring>

#include "bindings.h"
#include "filters/flags.h"
#include "volumes/volume_filter.h"

namespace halation::python {
namespace {

using volumes::Action;
using volumes::Sides;
using volumes::VolumeFilter;
using volumes::VolumeStep;

template <typename Array>
volumes::Block block_of(const Array& array) {
    volumes::Block block{
        static_cast<std::byte*>(const_cast<void*>(array.data())), sample_type_of(array.dtype()), {}, {}};
    const auto sample = static_cast<std::ptrdiff_t>(array.itemsize());
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
        block.bounds.push_back(
            {0, static_cast<int>(std::min<std::size_t>(array.shape(axis), volumes::max_axis_length + 1))});
        block.strides.push_back(array.shape(axis) == 1 ? sample : array.stride(axis) * sample);
    }
    if (array.ndim() == 0 || block.strides.back() != sample) {
        throw nb::value_error("the array's last axis is not contiguous");
    }
    return block;
}

/// `cells` holds doubles.
void make_step(VolumeStep* step, Action action, const std::vector<int>& operands, SampleType real, SampleType type,
               double number, const Sides& sides, const Sides& before, const nb::bytes& cells, Border border,
               double border_value, bool is_rounded_later) {
    Numbers numbers(cells.size() / sizeof(double));
    std::memcpy(numbers.data(), cells.data(), numbers.size() * sizeof(double));
    new (step) VolumeStep{action, operands,           real,   type,         number,          sides,
                          before, std::move(numbers), border, border_value, is_rounded_later};
}

VolumeFilter plan(const std::vector<VolumeStep>& steps, const std::vector<std::int64_t>& shape, SampleType type,
                  std::string_view backend, int threads) {
    Sides sides;
    for (const std::int64_t length : shape) {
        require(length <= volumes::max_axis_length,
                fmt::format("an axis of {} samples is past the limit of {}", length, volumes::max_axis_length));
        sides.push_back(static_cast<int>(length));
    }
    const Options options{.backend = parse_name<Backend>("backend", backend), .threads = threads};
    return made_without_gil([&] { return VolumeFilter(steps, sides, type, options); });
}

/// Returns the backend that ran.
std::string_view run(const VolumeFilter& filter, const InputArray& input, const OutputArray& output) {
    const volumes::Block from = block_of(input);
    const volumes::Block to = block_of(output);
    return name_of(made_without_gil([&] { return filter.run(from, to); }));
}

}  // namespace

void bind_volumes(nb::module_& module) {
    nb::enum_<Action>(module, "Action")
        .value("weigh", Action::weigh)
        .value("weigh_sparsely", Action::weigh_sparsely)
        .value("rank", Action::rank)
        .value("rank_of_numbers", Action::rank_of_numbers)
        .value("least_sum", Action::least_sum)
        .value("greatest_sum", Action::greatest_sum)
        .value("copy", Action::copy)
        .value("sum", Action::sum)
        .value("difference", Action::difference)
        .value("magnitude", Action::magnitude)
        .value("rounded_mean", Action::rounded_mean)
        .value("fill_missing", Action::fill_missing)
        .value("presence", Action::presence)
        .value("mask_missing", Action::mask_missing)
        .value("reweigh", Action::reweigh);
    nb::class_<VolumeStep>(module, "VolumeStep").def("__init__", make_step);
    nb::class_<VolumeFilter>(module, "VolumeFilter").def("run", run, nb::arg().noconvert(), nb::arg().noconvert());
    module.def("plan_volume", plan);
}

}  // namespace halation::python
