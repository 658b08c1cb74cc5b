// Each message is sent at once, so that the recorder has all that happened before a crash.
#include <pthread.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "trace/channel.h"
#include "trace/environment.h"
#include "trace/layer/layer.h"

namespace halation::trace {
namespace {

struct Connection {
    std::mutex mutex;
    std::string name;
    std::optional<Channel> channel;
    Welcome left;  ///< Counts the ids and the room as they are used.

    Connection() {
        const char* given = std::getenv(socket_variable);
        name = given != nullptr ? given : "";
        // A forked child connects anew, so that its messages do not mix with its parent's.
        pthread_atfork([] { lasting<Connection>().mutex.lock(); }, [] { lasting<Connection>().mutex.unlock(); },
                       [] {
                           lasting<Connection>().channel.reset();
                           lasting<Connection>().mutex.unlock();
                       });
    }
};

auto with_connection(const auto& work) {
    auto& connection = lasting<Connection>();
    const std::lock_guard lock(connection.mutex);
    if (!connection.channel) {
        Channel& channel = connection.channel.emplace(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
        sockaddr_un address = {AF_UNIX, {}};
        const std::size_t length = offsetof(sockaddr_un, sun_path) + 1 +
                                   connection.name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
        // A socket that could not connect fails each later call, like one whose other end has gone.
        std::ignore = TEMP_FAILURE_RETRY(connect(channel.socket(), reinterpret_cast<sockaddr*>(&address), length));
        connection.left = channel.receive<Welcome>().value_or(Welcome{});
    }
    return work(connection.left, *connection.channel);
}

}  // namespace

Id new_id() {
    return with_connection([](Welcome& left, Channel&) { return left.next_id++; });
}

void report(Message message) {
    with_connection([&](Welcome&, Channel& channel) { channel.send(std::move(message)); });
}

void report_now(Action action) {
    report(Command{.action = std::move(action), .start_ms = now_ms()});
}

std::optional<Verdict> ask_verdict(const NewProgram& source) {
    return with_connection([&](Welcome&, Channel& channel) {
        channel.send(Message(source));
        return channel.receive<Verdict>();
    });
}

bool has_room_for(std::uint64_t bytes) {
    return with_connection([&](Welcome& left, Channel&) { return bytes <= left.room; });
}

bool take_room_for(std::uint64_t bytes) {
    return with_connection([&](Welcome& left, Channel&) {
        const bool fits = bytes <= left.room;
        left.room = fits ? left.room - bytes : 0;
        return fits;
    });
}

}  // namespace halation::trace
