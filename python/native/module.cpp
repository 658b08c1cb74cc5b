#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "core/words.h"
#include "stages/stage_syntax.h"

namespace halation::python {
namespace {

void translate(const std::exception_ptr& failure, void* /*payload*/) {
    try {
        std::rethrow_exception(failure);
    } catch (const Error& error) {
        const bool lacks_memory = std::string_view(error.what()).starts_with("out of memory");
        PyObject* type = error.kind() == Error::Kind::device ? PyExc_RuntimeError
                         : lacks_memory                      ? PyExc_MemoryError
                                                             : PyExc_ValueError;
        // Unlike PyErr_SetString, this takes text that is not UTF-8, such as a part of a kernel's file.
        PyErr_Format(type, "%s", error.what());
    }
}

template <typename Enum>
void bind_names(nb::module_& module, const char* name) {
    nb::enum_<Enum> bound(module, name);
    for (std::size_t index = 0; index < names<Enum>.size(); ++index) {
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): they are literals.
        bound.value(names<Enum>.at(index).data(), static_cast<Enum>(index));
    }
}

auto devices(bool of_cuda) {
    std::vector<std::tuple<std::string, std::string, std::string, bool, std::uint64_t>> all;
    for (const DeviceInfo& each : made_without_gil(of_cuda ? Device::list_cuda : Device::list)) {
        all.emplace_back(each.name, each.platform, each.driver_version, each.is_gpu, each.memory_bytes);
    }
    return all;
}

std::vector<std::string_view> backends() {
    std::vector<std::string_view> available;
    for (const std::string_view name : std::span(names<Backend>).subspan(1)) {
        if (made_without_gil([&] { return is_available(parse_name<Backend>("backend", name)); })) {
            available.push_back(name);
        }
    }
    return available;
}

void bind_stage_syntax(nb::module_& module) {
    nb::class_<FlagSyntax>(module, "FlagSyntax")
        .def_ro("name", &FlagSyntax::name)
        .def_ro("value", &FlagSyntax::value)
        .def_ro("help", &FlagSyntax::help);
    nb::class_<StageSyntax>(module, "StageSyntax")
        .def_ro("name", &StageSyntax::name)
        .def_ro("summary", &StageSyntax::summary)
        .def_ro("flags", &StageSyntax::flags)
        .def_ro("reads_image", &StageSyntax::reads_image);
    module.def("stages", [] {
        std::vector<StageSyntax> all;
        std::ranges::transform(filter_kinds(), std::back_inserter(all), &FilterKind::syntax);
        return all;
    });
}

void bind(nb::module_& module) {
    // A daemon thread may still hold a filter at exit, which is no leak.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);
    module.attr("version") = HALATION_VERSION;
    bind_names<SampleType>(module, "SampleType");
    bind_names<Border>(module, "Border");
    module.def("devices", devices).def("backends", backends);
    module.def("backend_names", [] { return std::vector(names<Backend>.begin(), names<Backend>.end()); });
    bind_stage_syntax(module);
    bind_pipelines(module);
    bind_graphs(module);
    bind_device_arrays(module);
}

}  // namespace

}  // namespace halation::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_native, module) {
    halation::python::bind(module);
}
