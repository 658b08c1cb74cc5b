// The process starts a process group, which the C compiler and all of its children join. Linux turns the parent's
// death into a SIGTERM, even if the parent got SIGKILL. A thread waits for that signal, since a handler could not
// remove a folder, and then kills the whole group.
#include "compile/lifetime.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "compile/toolchain.h"

namespace halation::compile {

void end_with_parent(pid_t parent) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    // The parent may have died before the request above.
    if (getppid() != parent) {
        std::_Exit(1);
    }
    // The C compiler's own temporary files go into our folder, since it gets no chance to remove them.
    const std::string folder = TemporaryFolder::of_process() / "";
    setenv("TMPDIR", folder.c_str(), 1);
    std::thread([stop, folder] {
        int signal = 0;
        sigwait(&stop, &signal);
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
        kill(-getpid(), SIGKILL);
    }).detach();
}

}  // namespace halation::compile
