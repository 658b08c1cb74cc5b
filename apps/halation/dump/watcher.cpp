#include "cuda/driver.h"
#include "dump/tracing.h"
#include "halation/error.h"
#include "opencl/driver.h"

namespace halation::dump {
namespace {

using Kind = trace::Argument::Kind;

constexpr trace::Id only_queue = 1;

trace::Id id_of(int buffer) {
    return static_cast<trace::Id>(buffer) + 1;
}

std::string text_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class Watcher final : public gpu::Observer {
public:
    Watcher(Recorder& recorder, Edits& edits) : recorder_(recorder), edits_(edits) {}

    std::string source_to_build(const std::string& program, std::string_view embedded) override {
        const trace::Id id = programs_.try_emplace(program, programs_.size() + 1).first->second;
        std::string text = edits_.source_for(program, embedded);
        recorder_.add(program, {id, trace::NewProgram::Form::text, std::string(embedded)}, text);
        return text;
    }

    void built(const std::string& program, const std::string& options, double milliseconds) override {
        recorder_.add(trace::Build{programs_.at(program), options, milliseconds});
    }

    void created(int buffer, std::size_t bytes) override { add_finished(trace::Allocation{id_of(buffer), bytes}, 0); }

    void transferred(const gpu::Transfer& transfer) override {
        const std::size_t bytes = transfer.bytes.size();
        const bool keeps = bytes <= std::max(recorder_.room(), trace::small_upload_bytes);
        add_finished(trace::Transfer{transfer.to_device, id_of(transfer.buffer), trace::Region::range(0, bytes),
                                     transfer.what, keeps ? text_of(transfer.bytes) : ""},
                     transfer.milliseconds);
    }

    void launching(const std::string& program, const std::string& kernel) override {
        for (const trace::Misfit& misfit : edits_.misfits(program)) {
            if (misfit.kernel == kernel) {
                throw Error(Error::Kind::data, misfit.complaint);
            }
        }
    }

    void launched(const gpu::Launch& launch) override {
        trace::Launch call{.program = programs_.at(launch.program),
                           .kernel = launch.kernel,
                           .global_size = {launch.global_size.begin(), launch.global_size.end()},
                           .local_size = {launch.local_size.begin(), launch.local_size.end()}};
        for (const gpu::Launch::Argument& argument : launch.arguments) {
            call.arguments.push_back(argument.buffer ? trace::Argument{Kind::buffer, id_of(*argument.buffer)}
                                                     : trace::Argument{Kind::scalar, 0, text_of(argument.value)});
        }
        if (launch.local_bytes != 0) {
            call.arguments.push_back({Kind::local, launch.local_bytes});
        }
        add_finished(std::move(call), launch.milliseconds);
    }

private:
    void add_finished(trace::Action action, double milliseconds) {
        recorder_.add(trace::Command{std::move(action), 0, only_queue, trace::now_ms() - milliseconds, milliseconds});
    }

    Recorder& recorder_;
    Edits& edits_;
    std::map<std::string, trace::Id> programs_;
};

}  // namespace

Device open_watched(Backend backend, std::string_view selector, Recorder& recorder, Edits& edits) {
    const auto watcher = std::make_shared<Watcher>(recorder, edits);
    Device device =
        backend == Backend::cuda
            ? gpu::Access::device_for(std::make_shared<cuda::Context>(cuda::find_device(selector), watcher))
            : gpu::Access::device_for(std::make_shared<opencl::Context>(opencl::find_device(selector), watcher));
    recorder.add(trace::Queue{only_queue, device.info().name});
    return device;
}

}  // namespace halation::dump
