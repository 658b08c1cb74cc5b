#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <optional>

#include "halation/filter.h"

/// The module `halation._native`. The package's Python files are its only callers, and have checked what they give it.
/// It checks arrays again, since a mistake would crash the interpreter.
namespace halation::python {

namespace nb = nanobind;

struct StackFilter {
    Filter filter;
    Shape input;
    /// Of the input, if that is a volume.
    std::optional<int> depth;
};

void bind_pipelines(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_device_arrays(nb::module_& module);

/// A `device` without a backend is one of OpenCL.
[[nodiscard]] Options with_device(Options options, const std::optional<std::string>& device);

/// Other Python threads run meanwhile. So do signal handlers, and if one raises, `work` stops and that is passed on.
void without_gil(const std::function<void()>& work);

template <typename Work>
[[nodiscard]] auto made_without_gil(const Work& work) {
    std::optional<decltype(work())> made;
    without_gil([&] { made.emplace(work()); });
    return std::move(made).value();
}

}  // namespace halation::python
