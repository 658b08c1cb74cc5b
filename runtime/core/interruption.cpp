#include "core/interruption.h"

#include <utility>

namespace halation {

Interrupter::Interrupter(bool (*asks_to_stop)())
    : asks_to_stop_(asks_to_stop), outer_(std::exchange(current(), this)) {}

Interrupter::~Interrupter() {
    current() = outer_;
}

Interrupter*& Interrupter::current() {
    thread_local Interrupter* watching = nullptr;
    return watching;
}

bool Interrupter::has_stopped() {
    if (!has_stopped_ && std::this_thread::get_id() == owner_ && std::chrono::steady_clock::now() >= next_question_) {
        has_stopped_ = asks_to_stop_();
        next_question_ = std::chrono::steady_clock::now() + interval;
    }
    return has_stopped_;
}

void check_for_interruption() {
    if (Interrupter* interrupter = Interrupter::current(); interrupter != nullptr && interrupter->has_stopped()) {
        throw Interrupted();
    }
}

}  // namespace halation
