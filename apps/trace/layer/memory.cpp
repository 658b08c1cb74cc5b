// Buffers, and the bytes that go in and out of them.
//
// Commands are reported in the order of their calls. That is an order in which they can run, since a command can only
// wait for earlier ones. While a replay is recorded, each download is waited for, so that its bytes can be reported
// with it, and so that a later upload of the same memory finds them there.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>

#include "trace/layer/layer.h"

namespace halation::trace {
namespace {

using std::size_t;

struct Mapping {
    const void* address;
    Region region;
    bool is_written;
};

struct BufferFacts {
    Id id = 0;
    int references = 1;
    std::vector<Mapping> mappings = {};
};
using Buffers = Registry<BufferFacts>;

Region box(const size_t* origin, const size_t* size, size_t row_pitch, size_t slice_pitch) {
    row_pitch = row_pitch != 0 ? row_pitch : size[0];
    return {{origin[0], origin[1], origin[2]},
            {size[0], size[1], size[2]},
            row_pitch,
            slice_pitch != 0 ? slice_pitch : size[1] * row_pitch};
}

std::string packed(const void* host, const Region& region) {
    std::string bytes;
    bytes.reserve(region.bytes());
    for (size_t slice = region.origin[2]; slice < region.origin[2] + region.size[2]; ++slice) {
        for (size_t row = region.origin[1]; row < region.origin[1] + region.size[1]; ++row) {
            bytes.append(
                static_cast<const char*>(host) + slice * region.slice_pitch + row * region.row_pitch + region.origin[0],
                region.size[0]);
        }
    }
    return bytes;
}

Action upload(const char* call, cl_mem buffer, const Region& region, const void* host, const Region& host_region) {
    const bool keeps = take_room_for(region.bytes()) || region.bytes() <= small_upload_bytes;
    return Transfer{true, buffer_id(buffer), region, call, keeps ? packed(host, host_region) : ""};
}

void download(Enqueuing& command, bool has_blocked, const char* call, cl_mem buffer, const Region& region,
              const void* host, const Region& host_region) {
    const bool keeps = take_room_for(region.bytes());
    if (keeps && !has_blocked && !command.await()) {
        command.succeeded(Gap{call,
                              "it was enqueued in a callback or while a user event was open, so its bytes could "
                              "not be waited for"});
    } else {
        command.succeeded(Transfer{false, buffer_id(buffer), region, call, keeps ? packed(host, host_region) : ""},
                          has_blocked);
    }
}

void announce(cl_mem buffer, const Allocation& allocation) {
    lasting<Buffers>().set(buffer, {allocation.buffer});
    report_now(allocation);
}

/// A replay's buffers start as zeros, so the program's do too: bytes that no kernel writes then compare equal.
cl_mem create_reported(const auto& create, cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
    const bool has_contents = (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0;
    const std::unique_ptr<void, decltype(&std::free)> zeros(
        !has_contents && host == nullptr && bytes != 0 && has_room_for(bytes) ? std::calloc(bytes, 1) : nullptr,
        &std::free);
    cl_mem buffer =
        zeros ? create(flags | CL_MEM_COPY_HOST_PTR, bytes, zeros.get(), status) : create(flags, bytes, host, status);
    if (buffer != nullptr) {
        announce(buffer, {new_id(), bytes});
        if (has_contents) {
            report_now(upload("clCreateBuffer", buffer, Region::range(0, bytes), host, Region::range(0, bytes)));
        }
    }
    return buffer;
}

cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                     size_t bytes, void* host, cl_int* status) {
    if (properties != nullptr && properties[0] != 0) {
        report_now(Gap{"clCreateBufferWithProperties", "properties may tie a buffer to memory outside OpenCL"});
        return driver.clCreateBufferWithProperties(context, properties, flags, bytes, host, status);
    }
    return create_reported(std::bind_front(driver.clCreateBufferWithProperties, context, properties), flags, bytes,
                           host, status);
}

void made_sub_buffer(cl_mem buffer, cl_mem parent, cl_mem_flags /*flags*/, cl_buffer_create_type /*type*/,
                     const void* info, cl_int* /*status*/) {
    if (const auto* part = static_cast<const cl_buffer_region*>(info); buffer_id(parent) != 0) {
        announce(buffer, {new_id(), part->size, buffer_id(parent), part->origin});
    }
}

cl_int release(cl_mem buffer) {
    Id released = 0;
    lasting<Buffers>().change(buffer, [&](BufferFacts& facts) { released = --facts.references == 0 ? facts.id : 0; });
    if (released != 0) {
        lasting<Buffers>().erase(buffer);
        report_now(Release{released});
    }
    return driver.clReleaseMemObject(buffer);
}

void write_range(Enqueuing& command, cl_mem buffer, cl_bool /*blocks*/, size_t offset, size_t bytes, const void* host) {
    command.succeeded(
        upload("clEnqueueWriteBuffer", buffer, Region::range(offset, bytes), host, Region::range(0, bytes)));
}

void read_range(Enqueuing& command, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes, void* host) {
    download(command, blocks, "clEnqueueReadBuffer", buffer, Region::range(offset, bytes), host,
             Region::range(0, bytes));
}

void write_box(Enqueuing& command, cl_mem buffer, cl_bool /*blocks*/, const size_t* origin, const size_t* host_origin,
               const size_t* size, size_t row_pitch, size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
               const void* host) {
    command.succeeded(upload("clEnqueueWriteBufferRect", buffer, box(origin, size, row_pitch, slice_pitch), host,
                             box(host_origin, size, host_row_pitch, host_slice_pitch)));
}

void read_box(Enqueuing& command, cl_mem buffer, cl_bool blocks, const size_t* origin, const size_t* host_origin,
              const size_t* size, size_t row_pitch, size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
              void* host) {
    download(command, blocks, "clEnqueueReadBufferRect", buffer, box(origin, size, row_pitch, slice_pitch), host,
             box(host_origin, size, host_row_pitch, host_slice_pitch));
}

/// Mapping for reading is a download, and the end of a mapping for writing is an upload.
void* map(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset, size_t bytes,
          cl_uint waits, const cl_event* wait_list, cl_event* event, cl_int* status) {
    Enqueuing command(queue, event);
    const bool is_read = (flags & CL_MAP_READ) != 0;
    void* host = driver.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, bytes, waits, wait_list,
                                           is_read ? command.event() : event, status);
    if (host == nullptr) {
        return nullptr;
    }
    const Region region = Region::range(offset, bytes);
    lasting<Buffers>().change(buffer, [&](BufferFacts& facts) {
        facts.mappings.push_back({host, region, flags != CL_MAP_READ});
    });
    if (is_read) {
        download(command, blocks, "clEnqueueMapBuffer", buffer, region, host, Region::range(0, bytes));
    }
    return host;
}

cl_int unmap(cl_command_queue queue, cl_mem buffer, void* host, cl_uint waits, const cl_event* wait_list,
             cl_event* event) {
    Mapping ended = {};
    lasting<Buffers>().change(buffer, [&](BufferFacts& facts) {
        if (const auto found = std::ranges::find(facts.mappings, host, &Mapping::address);
            found != facts.mappings.end()) {
            ended = *found;
            facts.mappings.erase(found);
        }
    });
    if (!ended.is_written) {
        return driver.clEnqueueUnmapMemObject(queue, buffer, host, waits, wait_list, event);
    }
    // The memory may be gone once the driver has the call.
    Action written =
        upload("clEnqueueUnmapMemObject", buffer, ended.region, host, Region::range(0, ended.region.bytes()));
    Enqueuing command(queue, event);
    const cl_int status = driver.clEnqueueUnmapMemObject(queue, buffer, host, waits, wait_list, command.event());
    if (status == CL_SUCCESS) {
        command.succeeded(std::move(written));
    }
    return status;
}

void copy(Enqueuing& command, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t bytes) {
    command.succeeded(
        Copy{buffer_id(from), buffer_id(to), Region::range(from_offset, bytes), Region::range(to_offset, bytes)});
}

void copy_box(Enqueuing& command, cl_mem from, cl_mem to, const size_t* from_origin, const size_t* to_origin,
              const size_t* size, size_t from_row_pitch, size_t from_slice_pitch, size_t to_row_pitch,
              size_t to_slice_pitch) {
    command.succeeded(Copy{buffer_id(from), buffer_id(to), box(from_origin, size, from_row_pitch, from_slice_pitch),
                           box(to_origin, size, to_row_pitch, to_slice_pitch)});
}

void fill(Enqueuing& command, cl_mem buffer, const void* pattern, size_t pattern_bytes, size_t offset, size_t bytes) {
    command.succeeded(
        Fill{buffer_id(buffer), Region::range(offset, bytes), {static_cast<const char*>(pattern), pattern_bytes}});
}

}  // namespace

Id buffer_id(const void* handle) {
    return lasting<Buffers>().find(handle).id;
}

void trace_memory() {
    table.clCreateBuffer = [](cl_context context, auto... rest) {
        return create_reported(std::bind_front(driver.clCreateBuffer, context), rest...);
    };
    table.clCreateBufferWithProperties = create_buffer_with_properties;
    after<&Api::clCreateSubBuffer>(&made_sub_buffer);
    after<&Api::clRetainMemObject>([](cl_int, cl_mem buffer) {
        lasting<Buffers>().change(buffer, [](BufferFacts& facts) { ++facts.references; });
    });
    table.clReleaseMemObject = release;
    table.clEnqueueMapBuffer = map;
    table.clEnqueueUnmapMemObject = unmap;
    after_enqueuing<&Api::clEnqueueWriteBuffer>(write_range);
    after_enqueuing<&Api::clEnqueueReadBuffer>(read_range);
    after_enqueuing<&Api::clEnqueueWriteBufferRect>(write_box);
    after_enqueuing<&Api::clEnqueueReadBufferRect>(read_box);
    after_enqueuing<&Api::clEnqueueCopyBuffer>(copy);
    after_enqueuing<&Api::clEnqueueCopyBufferRect>(copy_box);
    after_enqueuing<&Api::clEnqueueFillBuffer>(fill);
}

}  // namespace halation::trace
