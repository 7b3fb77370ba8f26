/* For kernels/loops/: picking out the few elements of a block that need more work, and the
 * rejection sampler that follows from it. */
#ifndef WALD_KERNELS_REJECTION_H
#define WALD_KERNELS_REJECTION_H

#include <endian.h>

#include "kernels/random.h"
#include "kernels/vector.h"

/* A new stream, seeded from this one's state, which the caller must go on to advance. However many
 * numbers a rejection sampler takes from one of them, the other's stay the same. */
static inline RandomStream branch_off(const RandomStream *stream) {
    RandomStream branch;
    OWN_KERNELS(RandomKernels)
        ->seed(&branch, stream->state[0][0], stream->state[1][0], stream->state[2][0]);
    return branch;
}

/* A bit for each element of a block. Start from {0}, and set them in rising order. */
typedef struct Marks {
    uint8_t bytes[BLOCK / 8];
} Marks;

static inline void marks_set(Marks *marks, size_t i, vmask where) {
    unsigned earlier = WIDTH == 8 ? 0 : marks->bytes[i / 8];
    marks->bytes[i / 8] = (uint8_t)(earlier | vmask_bits(where) << (i % 8));
}

typedef struct Positions {
    size_t count;
    uint16_t at[BLOCK];
} Positions;

static inline void marks_list(const Marks *marks, Positions *listed) {
    size_t count = 0;
    for (size_t first = 0; first < BLOCK; first += 64) {
        uint64_t word;
        memcpy(&word, &marks->bytes[first / 8], sizeof word);
        for (word = le64toh(word); word; word &= word - 1)
            listed->at[count++] = (uint16_t)(first + (size_t)__builtin_ctzll(word));
    }
    listed->count = count;
}

/* Packs the listed elements into `room`, repeating the last to fill the lanes. */
static inline Operand operand_pick(Operand from, const Positions *listed, double *room) {
    if (!from.mask)
        return from;
    for (size_t i = 0; i < whole_lanes(listed->count); i++)
        room[i] = from.values[listed->at[i < listed->count ? i : listed->count - 1]];
    return operand_varying(room);
}

/* Fills `out` with draws, none of them negative, or with REJECTED. */
typedef void Proposal(RandomStream *stream, Operand a, Operand b, double *out, size_t count);
#define REJECTED (-1.0)

/* Proposes again for the elements of `out` that are REJECTED, packed together, until none is. */
static inline void redraw_rejected(Proposal *propose, RandomStream *stream, Operand a, Operand b,
                                   double *out, size_t count) {
    Marks marks = {0};
    for (size_t i = 0; i < count; i += WIDTH)
        marks_set(&marks, i, vload(out + i) < 0);
    Positions pending;
    marks_list(&marks, &pending);
    _Alignas(64) double first[BLOCK], second[BLOCK], drawn[BLOCK];
    while (pending.count) {
        propose(stream, operand_pick(a, &pending, first), operand_pick(b, &pending, second), drawn,
                whole_lanes(pending.count));
        size_t left = 0;
        for (size_t i = 0; i < pending.count; i++) {
            /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): whole lanes were drawn */
            out[pending.at[i]] = drawn[i];
            pending.at[left] = pending.at[i];
            left += drawn[i] < 0;
        }
        pending.count = left;
    }
}

#endif
