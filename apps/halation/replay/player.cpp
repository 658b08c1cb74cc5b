#include "replay/player.h"

#include <fmt/format.h>

#include <utility>

#include "opencl/driver.h"
#include "opencl/programs.h"

namespace halation::replay {
namespace {

using opencl::check;
using opencl::cl;
using opencl::create;

opencl::Owned<cl_program> built(const opencl::Context& context, const dump::Program& program, const std::string& source,
                                const std::string& options, const std::string& file) {
    if (program.form == trace::NewProgram::Form::binary) {
        opencl::Owned<cl_program> made = opencl::build_from_binary(context.handle(), context.device(), source, options);
        return made ? std::move(made) : throw Error(Error::Kind::device, file + " is not a binary for this device");
    }
    // Halation's own runtime goes round the faults of some drivers, so its programs are built as it builds them.
    if (options == opencl::build_options(context.device())) {
        return opencl::build_cached(context.handle(), context.device(), std::filesystem::path(file).stem(), source);
    }
    opencl::Build build = opencl::build_from_source(context.handle(), context.device(), source, options);
    return build.program ? std::move(build.program)
                         : throw Error(Error::Kind::device,
                                       fmt::format("{} does not build; the driver's log follows\n{}", file, build.log));
}

const std::size_t* sizes_or_null(const std::vector<std::uint64_t>& sizes) {
    return sizes.empty() ? nullptr : sizes.data();
}

}  // namespace

Player::Player(const opencl::Context& context, const StoredRun& stored, bool takes_edits)
    : context_(context), queue_(context.first_queue()), stored_(stored), buffers_(stored.run.buffer_bytes.size()) {
    for (const trace::Build& build : stored.run.builds) {
        const dump::Program& program = stored.run.programs[build.program];
        const bool is_edit = takes_edits && stored.edits.contains(build.program);
        const std::string file = is_edit ? stored.edits.at(build.program).string() : program.file_name();
        programs_.push_back(
            {file, built(context, program, is_edit ? program.source : program.own_source, build.options, file)});
    }
}

std::string Player::play(std::size_t event) {
    event_ = event;
    std::visit([&](const auto& action) { this->play(action); }, stored_.run.events[event].action);
    return std::exchange(downloaded_, "");
}

std::string Player::contents_of(std::size_t buffer) const {
    std::string bytes(stored_.run.buffer_bytes[buffer], '\0');
    check(cl().clEnqueueReadBuffer(queue_, buffers_[buffer].get(), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr,
                                   nullptr),
          "running the kernels");
    return bytes;
}

std::map<std::size_t, double> Player::finish() {
    check(cl().clFinish(queue_), "running the kernels");
    std::map<std::size_t, double> times;
    for (const auto& [event, launch] : std::exchange(launches_, {})) {
        times[event] = opencl::milliseconds_of(launch.get());
    }
    std::ranges::fill(buffers_, nullptr);
    data_offset_ = 0;
    return times;
}

/// A buffer starts as zeros, as it did while it was dumped.
void Player::play(const trace::Allocation& made) {
    if (made.parent != 0) {
        const cl_buffer_region part = {made.origin, made.bytes};
        buffers_[made.buffer] = create("making a sub-buffer", cl().clCreateSubBuffer, buffers_[made.parent - 1].get(),
                                       0, CL_BUFFER_CREATE_TYPE_REGION, &part);
        return;
    }
    buffers_[made.buffer] = create("allocating device memory", cl().clCreateBuffer, context_.handle(),
                                   CL_MEM_READ_WRITE, made.bytes, nullptr);
    play(trace::Fill{made.buffer, trace::Region::range(0, made.bytes), std::string(made.bytes % 4 == 0 ? 4 : 1, '\0')});
}

/// A driver frees a buffer only when its launches are done, and a long run's would not all fit.
void Player::play(const trace::Release& release) {
    check(cl().clFinish(queue_), "running the kernels");
    buffers_[release.buffer].reset();
}

void Player::play(const trace::Transfer& transfer) {
    const trace::Region& region = transfer.region;
    const auto exchange = [&](auto plain, auto rectangular, auto* host) {
        constexpr trace::Triple packed = {};
        cl_mem buffer = buffers_[transfer.buffer].get();
        return region.row_pitch == 0
                   ? plain(queue_, buffer, CL_TRUE, region.origin[0], region.bytes(), host, 0, nullptr, nullptr)
                   : rectangular(queue_, buffer, CL_TRUE, region.origin.data(), packed.data(), region.size.data(),
                                 region.row_pitch, region.slice_pitch, 0, 0, host, 0, nullptr, nullptr);
    };
    if (transfer.to_device) {
        check(exchange(cl().clEnqueueWriteBuffer, cl().clEnqueueWriteBufferRect, &stored_.data[data_offset_]),
              "uploading");
    } else {
        downloaded_.resize(region.bytes());
        check(exchange(cl().clEnqueueReadBuffer, cl().clEnqueueReadBufferRect, downloaded_.data()), "downloading");
    }
    data_offset_ += region.bytes();
}

void Player::play(const trace::Copy& copy) {
    const trace::Region &from = copy.source, &to = copy.target;
    cl_mem source = buffers_[copy.from].get(), target = buffers_[copy.to].get();
    check(from.row_pitch == 0
              ? cl().clEnqueueCopyBuffer(queue_, source, target, from.origin[0], to.origin[0], from.size[0], 0, nullptr,
                                         nullptr)
              : cl().clEnqueueCopyBufferRect(queue_, source, target, from.origin.data(), to.origin.data(),
                                             from.size.data(), from.row_pitch, from.slice_pitch, to.row_pitch,
                                             to.slice_pitch, 0, nullptr, nullptr),
          "copying");
}

void Player::play(const trace::Fill& fill) {
    check(cl().clEnqueueFillBuffer(queue_, buffers_[fill.buffer].get(), fill.pattern.data(), fill.pattern.size(),
                                   fill.region.origin[0], fill.region.size[0], 0, nullptr, nullptr),
          "filling a buffer");
}

void Player::play(const trace::Launch& launch) {
    Program& program = programs_[launch.program];
    const std::string doing = fmt::format("launching {} of {}", launch.kernel, program.name);
    opencl::Owned<cl_kernel>& kernel = program.kernels[launch.kernel];
    if (!kernel) {
        kernel = create(doing, cl().clCreateKernel, program.handle.get(), launch.kernel.c_str());
    }
    using Passed = trace::Argument::Kind;
    for (cl_uint index = 0; index < launch.arguments.size(); ++index) {
        const auto& [kind, number, bytes] = launch.arguments[index];
        cl_mem buffer = kind == Passed::buffer ? buffers_[number].get() : nullptr;
        check(kind == Passed::buffer  ? cl().clSetKernelArg(kernel.get(), index, sizeof(cl_mem), &buffer)
              : kind == Passed::local ? cl().clSetKernelArg(kernel.get(), index, number, nullptr)
                                      : cl().clSetKernelArg(kernel.get(), index, bytes.size(), bytes.data()),
              doing);
    }
    cl_event event = nullptr;
    check(cl().clEnqueueNDRangeKernel(queue_, kernel.get(), launch.global_size.size(), sizes_or_null(launch.offset),
                                      sizes_or_null(launch.global_size), sizes_or_null(launch.local_size), 0, nullptr,
                                      &event),
          doing);
    launches_[event_].reset(event);
}

}  // namespace halation::replay
