#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "commands.h"
#include "halation/error.h"
#include "messages.h"

namespace {

/// The next file to be opened would take the number of a closed standard stream, and messages would land in it. Each
/// stand-in is open the wrong way round, so that using it still fails.
void occupy_closed_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

}  // namespace

int main(int count, char** words) {
    using namespace halation;
    occupy_closed_streams();
    // A closed pipe or a file size cap then fails the write, which is reported like any other.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const std::optional<CommandLine> line = parse_command_line(count, words);
        if (!line) {
            return 0;
        }
        const int status = line->run(*line);
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
            throw Error(Error::Kind::data, "standard output cannot be written");
        }
        return status;
    } catch (const std::exception& failure) {
        return report_failure(failure);
    }
}
