#include <unistd.h>

#include "bindings.h"
#include "core/interruption.h"

namespace halation::python {
namespace {

/// Python runs its handlers only in the main thread, so the others need not wait for the GIL.
bool has_handler_raised() {
    if (gettid() != getpid()) {
        return false;
    }
    const nb::gil_scoped_acquire gil;
    return PyErr_CheckSignals() != 0;
}

/// An interpreter that is shutting down ends a daemon thread here, by unwinding its stack. That would release Python
/// objects without the GIL, so the thread sleeps until the process is gone.
void take_gil(PyThreadState* state) {
    try {
        PyEval_RestoreThread(state);
    } catch (...) {
        while (true) {
            pause();
        }
    }
}

}  // namespace

void without_gil(const std::function<void()>& work) {
    std::exception_ptr failure;
    PyThreadState* state = PyEval_SaveThread();
    try {
        const Interrupter interrupter(has_handler_raised);
        work();
    } catch (...) {
        failure = std::current_exception();
    }
    take_gil(state);
    if (PyErr_Occurred() != nullptr) {
        throw nb::python_error();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

}  // namespace halation::python
