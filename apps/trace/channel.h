#pragma once

#include <cstring>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "trace/calls.h"

/// Carries the types of calls.h over a local socket. Both ends come from one build and run on one machine, so a message
/// is its length and then its members' bytes as they lie in memory.
namespace halation::trace {

template <typename Value>
void encode(const Value& value, std::string& bytes) {
    if constexpr (requires { value.index(); }) {
        encode(value.index(), bytes);
        std::visit([&](const auto& held) { encode(held, bytes); }, value);
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        encode(value.size(), bytes);
        bytes += value;
    } else if constexpr (requires { value.size(); }) {
        encode(value.size(), bytes);
        for (const auto& element : value) {
            encode(element, bytes);
        }
    } else {
        std::apply([&](const auto&... field) { (encode(field, bytes), ...); }, Value::fields(value));
    }
}

/// Takes `value` from the front of `bytes`. Throws if they end first.
template <typename Value>
void decode(Value& value, std::string_view& bytes) {
    const auto take = [&](std::size_t count) {
        const std::string_view taken = bytes.substr(0, count);
        bytes = bytes.substr(count);
        return taken;
    };
    [[maybe_unused]] std::size_t count = 0;
    if constexpr (requires { value.index(); }) {
        decode(count, bytes);
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            ((Index == count ? decode(value.template emplace<Index>(), bytes) : void()), ...);
        }
        (std::make_index_sequence<std::variant_size_v<Value>>());
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        decode(count, bytes);
        value = take(count);
    } else if constexpr (requires { value.size(); }) {
        for (decode(count, bytes); count > 0; --count) {
            decode(value.emplace_back(), bytes);
        }
    } else {
        std::apply([&](auto&... field) { (decode(field, bytes), ...); }, Value::fields(value));
    }
}

/// One end of a connection. Once the other end has gone, sending does nothing and receiving gives nothing.
class Channel {
public:
    /// Takes over a connected socket.
    explicit Channel(int socket) : socket_(socket) {}
    /// Connects to the recorder of that name.
    explicit Channel(std::string_view name);
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel();

    [[nodiscard]] int socket() const { return socket_; }

    template <typename Value>
    void send(const Value& value) {
        std::string bytes(sizeof(std::size_t), '\0');
        encode(value, bytes);
        const std::size_t length = bytes.size() - sizeof length;
        std::memcpy(bytes.data(), &length, sizeof length);
        send_all(bytes);
    }

    template <typename Value>
    [[nodiscard]] std::optional<Value> receive() {
        std::optional<std::string_view> bytes = next_message();
        std::optional<Value> value;
        if (bytes) {
            decode(value.emplace(), *bytes);
        }
        return value;
    }

private:
    void send_all(std::string_view bytes) const;
    /// Valid until the next call.
    std::optional<std::string_view> next_message();
    /// Reads until that many bytes wait in `received_`.
    bool await(std::size_t bytes);

    int socket_;
    std::string received_;
    /// The part of `received_` that has arrived and has not been handed out.
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace halation::trace
