/* A queue of numbered items whose priorities change: a binary heap that knows where each is. */
#ifndef WALD_EXACT_HEAP_H
#define WALD_EXACT_HEAP_H

#include "base/job.h"

typedef bool GoesBefore(const void *context, size_t a, size_t b);

typedef struct Heap {
    size_t count;
    size_t *items;  /* From place 1. */
    size_t *places; /* Of each item, or 0 if it is not there. */
} Heap;

/* Check job_failed afterwards. */
static inline Heap heap_new(Job *job, size_t items) {
    return (Heap){.items = NEW(job, size_t, items + 1), .places = NEW(job, size_t, items)};
}

/* Adds an item, or moves it after its priority has changed. */
static inline void heap_update(Heap *heap, size_t item, GoesBefore *before, const void *context) {
    size_t *items = heap->items, at = heap->places[item] ? heap->places[item] : ++heap->count;
    for (; at > 1 && before(context, item, items[at / 2]); at /= 2)
        heap->places[items[at] = items[at / 2]] = at;
    for (size_t child; (child = 2 * at) <= heap->count; at = child) {
        child += child < heap->count && before(context, items[child + 1], items[child]);
        if (!before(context, items[child], item))
            break;
        heap->places[items[at] = items[child]] = at;
    }
    heap->places[items[at] = item] = at;
}

static inline size_t heap_take(Heap *heap, GoesBefore *before, const void *context) {
    size_t first = heap->items[1], last = heap->items[heap->count--];
    heap->places[last] = 1;
    if (last != first)
        heap_update(heap, last, before, context);
    heap->places[first] = 0;
    return first;
}

#endif
