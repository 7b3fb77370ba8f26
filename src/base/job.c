#include "base/job.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_THREADS = 256 };

static size_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

/* Half the machine's memory, or most of what the process may have if that is less. */
static size_t default_memory(void) {
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur / 8 * 7 < bytes)
        bytes = limit.rlim_cur / 8 * 7;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / 4 * 3 < bytes)
        bytes = limit.rlim_cur / 4 * 3;
    return bytes;
}

static InstructionSet best_instruction_set(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return ISA_BASELINE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return ISA_AVX512;
    return ISA_AVX2;
#else
    return ISA_BASELINE;
#endif
}

/* WALD_ISA can only narrow the choice, so it never selects what the processor lacks. */
static InstructionSet chosen_instruction_set(void) {
    InstructionSet best = best_instruction_set();
    const char *asked = getenv("WALD_ISA");
    if (asked && strcmp(asked, "baseline") == 0)
        return ISA_BASELINE;
    if (asked && strcmp(asked, "avx2") == 0 && best > ISA_AVX2)
        return ISA_AVX2;
    return best;
}

Job job_begin(const wald_settings *settings, wald_error *error) {
    Job begun = {.isa = chosen_instruction_set(), .error = error};
    if (settings)
        begun.settings = *settings;
    if (!begun.settings.threads)
        begun.settings.threads = usable_cores();
    if (begun.settings.threads > MOST_THREADS)
        begun.settings.threads = MOST_THREADS;
    if (!begun.settings.memory)
        begun.settings.memory = default_memory();
    *error = (wald_error){0};
    return begun;
}

Job job_fork(Job *parent) {
    return (Job){.settings = parent->settings,
                 .isa = parent->isa,
                 .error = parent->error,
                 .worker = parent->worker,
                 .parent = parent};
}

bool job_progress(Job *job, const char *activity, double done) {
    const wald_settings *settings = &job->settings;
    if (settings->progress && !settings->progress(settings->progress_context, activity, done))
        return fail(job, WALD_CANCELLED, "stopped before it was finished");
    return true;
}

const char *wald_version(void) {
    return WALD_VERSION;
}
