// Arrays of other libraries, by their addresses: on a CUDA device, or a PyTorch tensor's on the host.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "api/filter_state.h"
#include "bindings.h"
#include "cuda/compiler.h"
#include "cuda/driver.h"
#include "filters/flags.h"

namespace halation::python {
namespace {

/// The type, axes, lengths and strides in bytes.
using Layout = std::tuple<SampleType, std::string, std::vector<int>, std::vector<std::ptrdiff_t>>;

/// A filter with the layouts of its arrays, so that a call passes only their addresses.
class BoundFilter {
public:
    BoundFilter(const StackFilter& stack, const std::vector<Layout>& inputs, const std::vector<Layout>& outputs)
        : filter_(stack.filter) {
        for (const auto& [type, axes, lengths, strides] : inputs) {
            inputs_.push_back({nullptr, type, axes, lengths, strides});
        }
        for (const auto& [type, axes, lengths, strides] : outputs) {
            outputs_.push_back({nullptr, type, axes, lengths, strides});
        }
    }

    void run(const std::vector<std::uintptr_t>& addresses) const {
        const auto arrays = at(addresses);
        without_gil([&] { filter_.run_all(arrays.first, arrays.second); });
    }

    /// `allocate` takes a number of bytes, and returns an object that owns them and their address.
    void enqueue(const std::vector<std::uintptr_t>& addresses, std::uintptr_t stream, nb::handle allocate) const {
        const auto allocator = [allocate](std::size_t bytes) {
            const nb::gil_scoped_acquire gil;
            auto [owner, address] = nb::cast<std::pair<nb::object, std::uintptr_t>>(allocate(bytes));
            return std::shared_ptr<void>(reinterpret_cast<void*>(address), [held = owner.release()](void* /*address*/) {
                const nb::gil_scoped_acquire again;
                held.dec_ref();
            });
        };
        const auto arrays = at(addresses);
        without_gil([&] {
            Filter::State::of(filter_).enqueue_arrays(arrays.first, arrays.second,
                                                      reinterpret_cast<cuda::Stream>(stream), allocator);
        });
    }

private:
    [[nodiscard]] std::pair<std::vector<ConstArrayView>, std::vector<ArrayView>> at(
        const std::vector<std::uintptr_t>& addresses) const {
        require(addresses.size() == inputs_.size() + outputs_.size(), "each array needs an address");
        std::pair arrays(inputs_, outputs_);
        auto next = addresses.begin();
        std::ranges::for_each(arrays.first,
                              [&](ConstArrayView& each) { each.data = reinterpret_cast<void*>(*next++); });
        std::ranges::for_each(arrays.second, [&](ArrayView& each) { each.data = reinterpret_cast<void*>(*next++); });
        return arrays;
    }

    Filter filter_;
    std::vector<ConstArrayView> inputs_;
    std::vector<ArrayView> outputs_;
};

/// What a DLPack capsule holds, for as long as this lives.
struct Unpacked {
    nb::ndarray<nb::ro> array;

    /// In samples.
    [[nodiscard]] std::vector<std::int64_t> strides() const {
        return {array.stride_ptr(), array.stride_ptr() + array.ndim()};
    }
};

void wait_for_default_stream(int device) {
    without_gil([&] {
        const cuda::Card::Use use(cuda::Card::of(device));
        cuda::check(cuda::cu().cuStreamSynchronize(nullptr), "running the kernels");
    });
}

}  // namespace

void bind_device_arrays(nb::module_& module) {
    nb::class_<BoundFilter>(module, "BoundFilter")
        .def(nb::init<const StackFilter&, const std::vector<Layout>&, const std::vector<Layout>&>())
        .def("run", &BoundFilter::run)
        .def("enqueue", &BoundFilter::enqueue);
    nb::class_<Unpacked>(module, "Unpacked")
        .def("__init__",
             [](Unpacked* own, nb::handle capsule) { new (own) Unpacked{nb::cast<nb::ndarray<nb::ro>>(capsule)}; })
        .def_prop_ro("address", [](const Unpacked& own) { return reinterpret_cast<std::uintptr_t>(own.array.data()); })
        .def_prop_ro("strides", &Unpacked::strides);
    module.def("wait_for_default_stream", wait_for_default_stream);
    module.def("look_for_nvrtc_in", cuda::look_for_compiler_in);
}

}  // namespace halation::python
