#include <poll.h>
#include <sys/un.h>

#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <thread>

#include "core/words.h"
#include "dump/tracing.h"
#include "inspect/readable/naming.h"
#include "messages.h"
#include "trace/channel.h"
#include "trace/environment.h"

namespace halation::dump {
namespace {

using Form = trace::NewProgram::Form;

/// Each process counts its ids up from a multiple of this.
constexpr trace::Id ids_of_a_process = trace::Id{1} << 40U;
constexpr std::size_t longest_stem = 40;

std::string without_numbering(std::string_view source) {
    std::map<std::string, std::size_t> temporaries;
    std::string text;
    for (const inspect::Token& token : inspect::tokenize(source)) {
        const std::string_view stem =
            std::string_view(token.text).substr(0, token.text.find_last_not_of("0123456789") + 1);
        if ((stem == "_" || stem == "_t") && stem != token.text) {
            text += fmt::format("_{} ", temporaries.try_emplace(token.text, temporaries.size()).first->second);
        } else if (token.kind != inspect::Token::Kind::comment) {
            text += token.text + " ";
        }
    }
    return text;
}

bool is_same_user(int socket) {
    ucred peer = {};
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/// While it lives, listens to the layers in this process's children, each on its own thread.
class Tracer {
public:
    Tracer(Recorder& recorder, Edits& edits, Outcome& outcome, std::exception_ptr& failure)
        : recorder_(recorder), edits_(edits), outcome_(outcome), failure_(failure) {
        // Given no name, Linux picks a free one in its abstract namespace, which leaves no file behind.
        sockaddr_un address = {AF_UNIX, {}};
        socklen_t length = sizeof address;
        auto* generic = reinterpret_cast<sockaddr*>(&address);
        if (bind(listener_.socket(), generic, sizeof address.sun_family) != 0 ||
            listen(listener_.socket(), SOMAXCONN) != 0 || getsockname(listener_.socket(), generic, &length) != 0) {
            throw Error(Error::Kind::device, fmt::format("trace cannot open a local socket: {}", std::strerror(errno)));
        }
        // The name is a zero byte and five hexadecimal digits.
        setenv(trace::socket_variable, address.sun_path + 1, 1);
        acceptor_ = std::thread(&Tracer::accept_processes, this);
    }

    ~Tracer() {
        shutdown(listener_.socket(), SHUT_RDWR);
        acceptor_.join();
        for (Process& process : processes_) {
            pollfd state = {process.channel.socket(), POLLRDHUP, 0};
            outcome_.still_running += poll(&state, 1, 0) == 0 ? 1 : 0;
            // What has been sent can still be read.
            shutdown(process.channel.socket(), SHUT_RDWR);
            process.reader.join();
        }
    }

private:
    struct Process {
        explicit Process(int socket) : channel(socket) {}

        trace::Channel channel;
        std::atomic<bool> has_ended = false;
        std::jthread reader;
    };

    void accept_processes() {
        for (int socket = 0;
             (socket = TEMP_FAILURE_RETRY(accept4(listener_.socket(), nullptr, nullptr, SOCK_CLOEXEC))) >= 0;) {
            if (!is_same_user(socket)) {
                close(socket);
                continue;
            }
            processes_.remove_if([](const Process& each) { return each.has_ended.load(); });
            Process& process = processes_.emplace_back(socket);
            const std::lock_guard lock(mutex_);
            process.channel.send(trace::Welcome{++outcome_.processes * ids_of_a_process, recorder_.room()});
            process.reader = std::jthread([this, &process] { read_from(process); });
        }
        // If this was a failure, processes that connect from now on must not wait for an answer.
        shutdown(listener_.socket(), SHUT_RDWR);
    }

    void read_from(Process& process) {
        try {
            while (std::optional<trace::Message> message = process.channel.receive<trace::Message>()) {
                const std::lock_guard lock(mutex_);
                std::visit([&](auto& held) { take(held, process.channel); }, *message);
            }
        } catch (const std::exception&) {
            // The program goes on untraced.
            shutdown(process.channel.socket(), SHUT_RDWR);
            const std::lock_guard lock(mutex_);
            failure_ = std::current_exception();
        }
        process.has_ended = true;
    }

    void take(auto& message, trace::Channel& /*channel*/) { recorder_.add(std::move(message)); }

    void take(trace::NewProgram& source, trace::Channel& channel) {
        const std::string name = program_name(source);
        const std::string built = source.form == Form::text ? edits_.source_for(name, source.bytes) : source.bytes;
        if (source.form == Form::text) {
            channel.send(trace::Verdict{built, edits_.misfits(name)});
        }
        recorder_.add(name, source, built);
    }

    void take(trace::Build& build, trace::Channel& /*channel*/) {
        recorder_.add(build);
        if (build.failed && build.program != 0) {
            const std::string& name = recorder_.name_of(build.program);
            const std::string log = fmt::format(" does not build; the driver's log follows\n{}", trimmed(build.log));
            if (edits_.files().contains(name)) {
                outcome_.refusals.insert(edits_.files().at(name).path.string() + log);
                for (const auto& [kernel, complaint] : edits_.misfits(name)) {
                    outcome_.refusals.insert(complaint);
                }
            } else {
                say("note", "the OpenCL program " + name + log);
            }
        }
    }

    void take(trace::Misfit& refused, trace::Channel& /*channel*/) { outcome_.refusals.insert(refused.complaint); }

    trace::Channel listener_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    std::thread acceptor_;
    std::list<Process> processes_;
    /// Guards all below.
    std::mutex mutex_;
    Recorder& recorder_;
    Edits& edits_;
    Outcome& outcome_;
    std::exception_ptr& failure_;
};

}  // namespace

std::string program_name(const trace::NewProgram& source) {
    if (source.form != Form::text) {
        return source.form == Form::binary ? fmt::format("binary_{:08x}", digest_of(source.bytes)) : "no_source";
    }
    const std::vector<inspect::KernelSignature> kernels = inspect::kernel_signatures(source.bytes);
    const std::string kernel = kernels.empty() ? "program" : kernels.front().name;
    std::string stem = inspect::func_of_kernel(kernel);
    stem = (stem.empty() ? kernel : stem).substr(0, longest_stem);
    std::ranges::replace_if(
        stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return fmt::format("{}_{:08x}", stem, digest_of(without_numbering(source.bytes)));
}

Outcome trace_program(const std::vector<std::string>& words, Recorder& recorder, Edits& edits) {
    Outcome outcome;
    std::exception_ptr failure;
    {
        Tracer tracer(recorder, edits, outcome, failure);
        outcome.status = run_program(words);
    }
    // This process may now open the device itself.
    unsetenv(trace::socket_variable);
    if (failure) {
        std::rethrow_exception(failure);
    }
    return outcome;
}

}  // namespace halation::dump
