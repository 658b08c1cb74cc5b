// Each message is sent at once, so that the recorder has all that happened before a crash.
#include <pthread.h>

#include <chrono>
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
    Id next_id = 0;
    std::uint64_t room = 0;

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
        const Welcome welcome = connection.channel.emplace(connection.name).receive<Welcome>().value_or(Welcome{});
        connection.next_id = welcome.first_id;
        connection.room = welcome.data_limit;
    }
    return work(connection, *connection.channel);
}

}  // namespace

bool has_recorder() {
    return new_id() != 0;
}

Id new_id() {
    return with_connection([](Connection& connection, Channel&) { return connection.next_id++; });
}

double now_ms() {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void report(const Message& message) {
    with_connection([&](Connection&, Channel& channel) { channel.send(message); });
}

void report_now(Action action) {
    report(Command{.action = std::move(action), .start_ms = now_ms()});
}

std::optional<Verdict> ask_verdict(const NewProgram& source) {
    return with_connection([&](Connection&, Channel& channel) {
        channel.send(Message(source));
        return channel.receive<Verdict>();
    });
}

bool has_room_for(std::uint64_t bytes) {
    return with_connection([&](Connection& connection, Channel&) { return bytes <= connection.room; });
}

bool take_room_for(std::uint64_t bytes) {
    return with_connection([&](Connection& connection, Channel&) {
        const bool fits = bytes <= connection.room;
        connection.room = fits ? connection.room - bytes : 0;
        return fits;
    });
}

}  // namespace halation::trace
