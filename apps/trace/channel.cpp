#include "trace/channel.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

namespace halation::trace {

Channel::Channel(std::string_view name) : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address = {AF_UNIX, {}};
    const std::size_t length =
        offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    // A socket that could not connect fails each later call, like one whose other end has gone.
    std::ignore = TEMP_FAILURE_RETRY(connect(socket_, reinterpret_cast<const sockaddr*>(&address), length));
}

Channel::~Channel() {
    close(socket_);
}

void Channel::send_all(std::string_view bytes) const {
    for (ssize_t sent = 0; !bytes.empty(); bytes.remove_prefix(sent)) {
        sent = TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (sent <= 0) {
            return;
        }
    }
}

bool Channel::await(std::size_t bytes) {
    if (end_ - begin_ >= bytes) {
        return true;
    }
    constexpr std::size_t least_read = 1U << 16U;
    std::memmove(received_.data(), received_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    received_.resize(std::max({received_.size(), bytes, least_read}));
    while (end_ < bytes) {
        const ssize_t got = TEMP_FAILURE_RETRY(recv(socket_, received_.data() + end_, received_.size() - end_, 0));
        if (got <= 0) {
            return false;
        }
        end_ += got;
    }
    return true;
}

std::optional<std::string_view> Channel::next_message() {
    std::size_t length = 0;
    if (!await(sizeof length)) {
        return std::nullopt;
    }
    std::memcpy(&length, received_.data() + begin_, sizeof length);
    begin_ += sizeof length;
    if (!await(length)) {
        return std::nullopt;
    }
    begin_ += length;
    return std::string_view(received_).substr(begin_ - length, length);
}

}  // namespace halation::trace
