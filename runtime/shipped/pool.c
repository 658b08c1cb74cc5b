#include "pool.h"

#if defined(_WIN32)
/* The system's own pool needs no threads of ours, and so no care when the library is unloaded. */
#include <windows.h>

struct halation_errand {
    void (*task)(void* job, int index);
    void* job;
    int next;
};

int halation_processors(void) {
    DWORD_PTR allowed = 0, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return __builtin_popcountll(allowed);
}

static void CALLBACK halation_serve(PTP_CALLBACK_INSTANCE instance, void* context, PTP_WORK work) {
    (void)instance, (void)work;
    struct halation_errand* const errand = context;
    errand->task(errand->job, __atomic_add_fetch(&errand->next, 1, __ATOMIC_RELAXED));
}

void halation_run_on_pool(void* user, int count, void (*task)(void* job, int index), void* job) {
    (void)user;
    struct halation_errand errand = {task, job, 0};
    const PTP_WORK work = CreateThreadpoolWork(halation_serve, &errand, NULL);
    for (int index = 1; work != NULL && index < count; ++index) {
        SubmitThreadpoolWork(work);
    }
    task(job, 0);
    if (work != NULL) {
        WaitForThreadpoolWorkCallbacks(work, TRUE);
        CloseThreadpoolWork(work);
    }
}

#elif defined(__wasm__)

int halation_processors(void) {
    return 1;
}

void halation_run_on_pool(void* user, int count, void (*task)(void* job, int index), void* job) {
    (void)user, (void)count;
    task(job, 0);
}

#else
/* Worker k only ever runs a task k, so its part of a workspace is still in its cache from the last call. The workers
 * start when they are first needed, and are joined when the library is unloaded. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

struct halation_errand {
    void (*task)(void* job, int index);
    void* job;
    int count;
    /* The workers that are in its task. */
    unsigned helpers;
    struct halation_errand* next;
};

static struct {
    /* The process that has set the rest up, or its negative meanwhile. A forked child has none of the workers. */
    pid_t process;
    pthread_mutex_t mutex;
    pthread_cond_t helper_left;
    struct halation_errand* open;
    /* It grows with each errand. */
    unsigned news;
    int worker_count, is_closing;
    /* From 1 on, since the task 0 is the caller's. */
    struct halation_thread {
        pthread_t thread;
        pthread_cond_t wake;
    } workers[halation_most_threads];
} halation_pool;

int halation_processors(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Waits for a number to become `value`, or another, for the 100 microseconds that it takes to sleep and be woken. */
static int halation_soon(const unsigned* number, unsigned value, int is_equal) {
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    while ((__atomic_load_n(number, __ATOMIC_ACQUIRE) == value) != is_equal) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        if ((int64_t)(now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec > 100000) {
            return 0;
        }
        sched_yield();
    }
    return 1;
}

/* It is held only for moments, far shorter than a sleep. */
static void halation_lock_pool(void) {
    for (int attempt = 0; attempt < 100; ++attempt) {
        if (pthread_mutex_trylock(&halation_pool.mutex) == 0) {
            return;
        }
        sched_yield();
    }
    pthread_mutex_lock(&halation_pool.mutex);
}

static void halation_close(const struct halation_errand* errand) {
    for (struct halation_errand** place = &halation_pool.open; *place != NULL; place = &(*place)->next) {
        if (*place == errand) {
            *place = errand->next;
            return;
        }
    }
}

/* Each thread wakes three more before it starts on its own task. */
static void halation_help(const struct halation_errand* errand, int index) {
    for (int next = 3 * index + 1; next <= 3 * index + 3 && next < errand->count; ++next) {
        pthread_cond_signal(&halation_pool.workers[next].wake);
    }
    errand->task(errand->job, index);
    halation_lock_pool();
    halation_close(errand);
}

static void* halation_serve(void* own) {
    const int index = (int)((struct halation_thread*)own - halation_pool.workers);
    halation_lock_pool();
    for (int has_helped = 0; !halation_pool.is_closing;) {
        struct halation_errand* errand = halation_pool.open;
        while (errand != NULL && errand->count <= index) {
            errand = errand->next;
        }
        if (errand != NULL) {
            __atomic_add_fetch(&errand->helpers, 1, __ATOMIC_RELAXED);
            pthread_mutex_unlock(&halation_pool.mutex);
            halation_help(errand, index);
            /* From here on the errand may be gone. */
            __atomic_sub_fetch(&errand->helpers, 1, __ATOMIC_RELEASE);
            pthread_cond_broadcast(&halation_pool.helper_left);
        } else if (has_helped) {
            const unsigned news = halation_pool.news;
            pthread_mutex_unlock(&halation_pool.mutex);
            halation_soon(&halation_pool.news, news, 0);
            halation_lock_pool();
        } else {
            pthread_cond_wait(&halation_pool.workers[index].wake, &halation_pool.mutex);
            /* One that was woken too late for an errand is in time for the next. */
            has_helped = 1;
            continue;
        }
        has_helped = errand != NULL;
    }
    pthread_mutex_unlock(&halation_pool.mutex);
    return NULL;
}

/* The program's own threads are the ones that expect its signals. Under a cap, the workers that exist do it all. */
static void halation_grow_pool(int workers) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (const int* fault = (const int[]){SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, 0}; *fault != 0; ++fault) {
        sigdelset(&blocked, *fault);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    while (halation_pool.worker_count < workers) {
        struct halation_thread* const worker = &halation_pool.workers[halation_pool.worker_count + 1];
        pthread_cond_init(&worker->wake, NULL);
        if (pthread_create(&worker->thread, NULL, halation_serve, worker) != 0) {
            break;
        }
        ++halation_pool.worker_count;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int halation_pool_is_ready(void) {
    const pid_t own = getpid();
    pid_t known = __atomic_load_n(&halation_pool.process, __ATOMIC_ACQUIRE);
    if (known == own || known == -own ||
        !__atomic_compare_exchange_n(&halation_pool.process, &known, -own, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        return known == own;
    }
    pthread_mutex_init(&halation_pool.mutex, NULL);
    pthread_cond_init(&halation_pool.helper_left, NULL);
    halation_pool.open = NULL;
    halation_pool.worker_count = 0;
    __atomic_store_n(&halation_pool.process, own, __ATOMIC_RELEASE);
    return 1;
}

void halation_run_on_pool(void* user, int count, void (*task)(void* job, int index), void* job) {
    (void)user;
    if (!halation_pool_is_ready()) {
        task(job, 0);
        return;
    }
    halation_lock_pool();
    if (halation_pool.worker_count + 1 < count && !halation_pool.is_closing) {
        halation_grow_pool(count - 1);
    }
    struct halation_errand errand = {task, job, halation_min(count, halation_pool.worker_count + 1), 0,
                                     halation_pool.open};
    halation_pool.open = &errand;
    __atomic_add_fetch(&halation_pool.news, 1, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&halation_pool.mutex);
    halation_help(&errand, 0);
    pthread_mutex_unlock(&halation_pool.mutex);
    if (!halation_soon(&errand.helpers, 0, 1)) {
        halation_lock_pool();
        while (__atomic_load_n(&errand.helpers, __ATOMIC_ACQUIRE) != 0) {
            pthread_cond_wait(&halation_pool.helper_left, &halation_pool.mutex);
        }
        pthread_mutex_unlock(&halation_pool.mutex);
    }
}

__attribute__((destructor)) static void halation_close_pool(void) {
    if (__atomic_load_n(&halation_pool.process, __ATOMIC_ACQUIRE) != getpid()) {
        return;
    }
    halation_lock_pool();
    halation_pool.is_closing = 1;
    pthread_mutex_unlock(&halation_pool.mutex);
    for (int index = 1; index <= halation_pool.worker_count; ++index) {
        pthread_cond_signal(&halation_pool.workers[index].wake);
        pthread_join(halation_pool.workers[index].thread, NULL);
    }
}

#endif
