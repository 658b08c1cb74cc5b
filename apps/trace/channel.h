#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string_view>

#include "trace/calls.h"

/// Carries the types of calls.h over a local socket. Both ends come from one build and run on one machine, so a message
/// is its members' bytes as they lie in memory.
namespace halation::trace {

/// Calls `pass(address, bytes)` for each run of plain bytes in `value`, to write it or to read it. A container's size
/// and a variant's index come before their contents, so `value` takes its shape while it is read.
template <typename Value>
void for_each_part(Value& value, const auto& pass) {
    if constexpr (requires { value.index(); }) {
        std::size_t index = value.index();
        for_each_part(index, pass);
        [&]<std::size_t... Each>(std::index_sequence<Each...>) {
            ((Each == index && Each != value.index() ? void(value.template emplace<Each>()) : void()), ...);
        }
        (std::make_index_sequence<std::variant_size_v<Value>>());
        std::visit([&](auto& held) { for_each_part(held, pass); }, value);
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
        pass(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (requires { value.size(); }) {
        std::size_t size = value.size();
        for_each_part(size, pass);
        value.resize(size);
        if constexpr (std::is_same_v<Value, std::string>) {
            pass(value.data(), size);
        } else {
            for (auto& element : value) {
                for_each_part(element, pass);
            }
        }
    } else {
        std::apply([&](auto&... field) { (for_each_part(field, pass), ...); }, value.fields());
    }
}

/// One end of a connection. Without another end, sending does nothing and receiving gives nothing.
class Channel {
public:
    /// Takes over the socket.
    explicit Channel(int socket) : socket_(socket) {}
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() { close(socket_); }

    [[nodiscard]] int socket() const { return socket_; }

    void send(auto value) const {
        std::string bytes;
        for_each_part(value, [&](const char* part, std::size_t size) { bytes.append(part, size); });
        ssize_t sent = 0;
        for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(sent)) {
            if ((sent = TEMP_FAILURE_RETRY(::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL))) <= 0) {
                return;
            }
        }
    }

    template <typename Value>
    [[nodiscard]] std::optional<Value> receive() {
        Value value;
        bool is_whole = true;
        for_each_part(value, [&](char* part, std::size_t size) { is_whole = is_whole && read(part, size); });
        return is_whole ? std::optional(std::move(value)) : std::nullopt;
    }

private:
    bool read(char* to, std::size_t bytes) {
        for (std::size_t done = 0; done < bytes;) {
            if (unread_.empty()) {
                const ssize_t got = TEMP_FAILURE_RETRY(recv(socket_, buffer_.data(), buffer_.size(), 0));
                if (got <= 0) {
                    return false;
                }
                unread_ = std::string_view(buffer_.data(), got);
            }
            const std::size_t copied = unread_.copy(to + done, bytes - done);
            unread_.remove_prefix(copied);
            done += copied;
        }
        return true;
    }

    int socket_;
    std::array<char, 1U << 16U> buffer_;
    std::string_view unread_;  ///< Of `buffer_`.
};

}  // namespace halation::trace
