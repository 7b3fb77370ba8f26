/* The best double plan, by branch and bound over boxes of first stages.
 *
 * For a fixed total size, the chance of acceptance rises with both first-stage numbers and falls
 * with the first size. So two corners of a box bound both risks. The best plan so far limits the
 * total size, and if even a coin flip at the final threshold cannot meet both risks at that size,
 * no smaller size can (Neyman and Pearson), and the box is dropped. */
#include <string.h>

#include "quality/plans/design.h"

enum { GOOD, BAD };
enum { ROW_SLOTS = 256 };

/* In terms of the series that are summed: about three seconds. */
#define BUDGET 1e9
enum { TAIL_WORK = 150 };

/* Where defectives are rare, the coin is worth so many items that single first stages get past it
 * by the thousand. After this many, a range of sizes also faces the dearer test without a coin, and
 * its middle is tried first. */
enum { MANY_COMPLETIONS = 3000 };

/* A first sample's probabilities, from a count of -1. Those under about 1e-30 are 0. */
typedef struct Row {
    double n;
    double *mass[2], *below[2];
} Row;

typedef struct DoubleSearch {
    Job *job;
    PlanSearch *plans;
    const Population *populations[2];
    double floor_n, largest;
    int64_t top; /* No first stage need reject later than this. */
    Row rows[2][ROW_SLOTS];
    double z; /* Where the last threshold lay, in sds from the mean at the LTPD. */
    double work;
    size_t completions;
} DoubleSearch;

typedef struct FirstStage {
    const Row *row;
    int64_t accept, reject;
} FirstStage;

typedef struct Range {
    int64_t low, high;
} Range;

typedef struct Box {
    Range n, accept, reject;
} Box;

/* Each end of a box has its own cache, so that fetching one cannot evict the other. */
static const Row *first_sample(DoubleSearch *search, size_t end, int64_t n) {
    Row *row = &search->rows[end][(uint64_t)n * 0x9E3779B97F4A7C15U >> 56];
    size_t count = (size_t)search->top + 2;
    if (row->n == (double)n)
        return row;
    for (size_t quality = GOOD; quality <= BAD; quality++) {
        if (!row->mass[quality]) {
            double *cells = NEW(search->job, double, 2 * count);
            if (!cells)
                return NULL;
            row->mass[quality] = cells + 1;
            row->below[quality] = cells + count + 1;
        }
        double *mass = row->mass[quality], *below = row->below[quality], sum = 0;
        double mean = (double)n * search->populations[quality]->mean, reach = 12 * sqrt(mean) + 40;
        size_t first = (size_t)clamp(mean - reach, 0, (double)search->top);
        size_t last = (size_t)clamp(mean + reach, 0, (double)search->top);
        memset(mass, 0, (count - 1) * sizeof *mass);
        sum_masses(search->populations[quality], (double)n, (double)first, last - first + 1,
                   mass + first, 1);
        for (size_t d = 0; d < count - 1; d++)
            below[d] = sum += mass[d];
    }
    search->work += 2 * (double)count;
    row->n = (double)n;
    return row;
}

/* Below this a probability is near to underflow, and its tail is nothing. */
#define FAINT 1e-200

/* The second sample's count: the chance that it is at most x, and that it is x. */
typedef struct Second {
    Population rest;
    double n, x;
    double at_most, mass;
} Second;

static Second second_sample(DoubleSearch *search, Population rest, double n, double x) {
    search->work += TAIL_WORK;
    double mass = exp(sum_log_density(&rest, n, x));
    return (Second){rest, n, x, mass > FAINT ? sum_at_most(&rest, n, x) : x > n * rest.mean, mass};
}

/* The same after one more defective in the first sample. False if it must be worked out anew. */
static bool shift(Second *second) {
    Population *rest = &second->rest;
    double x = second->x--, mass = second->mass;
    if (rest->lot > 0 && rest->defectives > 0) {
        double marked = rest->defectives--;
        second->at_most -= mass * (1 - x / marked);
        second->mass *= x * (rest->lot - marked + 1) / (marked * (second->n - x + 1));
    } else if (mass > 0) {
        second->at_most -= mass;
        second->mass *= rest->family == WALD_POISSON
                            ? x / (second->n * rest->mean)
                            : x * (1 - rest->mean) / ((second->n - x + 1) * rest->mean);
    }
    return mass > FAINT || x < second->n * rest->mean;
}

/* The chance of acceptance with a final acceptance number c, and what c + 1 would add. */
typedef struct Acceptance {
    double chance, step;
} Acceptance;

static Acceptance acceptance(DoubleSearch *search, size_t quality, FirstStage first, double total,
                             int64_t c) {
    const double *mass = first.row->mass[quality];
    int64_t d = first.accept + 1, last = first.reject - 1 < c + 1 ? first.reject - 1 : c + 1;
    while (d <= last && mass[d] < 1e-24)
        d++;
    Acceptance found = {first.row->below[quality][d - 1], 0};
    while (last >= d && mass[last] == 0)
        last--;
    search->work += (double)MAX(last - d, 0);
    while (d <= last) {
        Population rest = population_after(search->populations[quality], first.row->n, (double)d);
        Second second = second_sample(search, rest, total - first.row->n, (double)(c + 1 - d));
        double chance = 0, step = 0;
        do {
            chance += mass[d] * (second.at_most - second.mass);
            step += mass[d] * second.mass;
        } while (++d <= last && shift(&second));
        found = (Acceptance){found.chance + chance, found.step + step};
    }
    return found;
}

/* The greatest final acceptance number that protects the consumer, and the chance with which a
 * coin could accept one more. */
typedef struct Threshold {
    int64_t c;
    double coin;
} Threshold;

static Threshold consumer_threshold(DoubleSearch *search, FirstStage first, double total) {
    double beta = search->plans->risks.beta * (1 + 1e-12);
    double mean = total * search->populations[BAD]->mean, sd = sqrt(mean) + 1;
    int64_t low = first.accept, high = first.reject + (int64_t)(mean + 10 * sd + 20);
    if (first.row->below[BAD][first.reject - 1] <= beta)
        return (Threshold){high, 0};
    for (double guess = mean + search->z * sd; low <= high;) {
        int64_t c = (int64_t)floor(clamp(guess, (double)low, (double)high));
        Acceptance bad = acceptance(search, BAD, first, total, c);
        if (bad.chance <= beta && beta < bad.chance + bad.step) {
            search->z = ((double)c + 0.5 - mean) / sd;
            return (Threshold){c, (beta - bad.chance) / bad.step};
        }
        if (bad.chance > beta)
            high = c - 1;
        else
            low = c + 1;
        guess = (double)c + (beta - bad.chance) / bad.step;
        if (!(guess > (double)low - 1 && guess < (double)high + 1 &&
              fabs(guess - (double)c) < 4 * sd))
            guess = (double)(low + high) / 2;
    }
    return (Threshold){high > first.accept ? high : first.accept, 0};
}

/* Two corners of a box; or one first stage, twice. */
typedef struct Corners {
    DoubleSearch *search;
    FirstStage lenient, strict;
    int64_t c;
} Corners;

static bool could_meet_risks(const void *context, double total) {
    const Corners *corners = context;
    DoubleSearch *search = corners->search;
    Threshold threshold = consumer_threshold(search, corners->strict, total);
    Acceptance good = acceptance(search, GOOD, corners->lenient, total, threshold.c);
    return 1 - good.chance - threshold.coin * good.step <= search->plans->risks.alpha + 1e-12;
}

static bool protects_consumer(const void *context, double total) {
    const Corners *corners = context;
    return meets(acceptance(corners->search, BAD, corners->strict, total, corners->c).chance,
                 corners->search->plans->risks.beta);
}

/* The least total size, up to `most`, at which both risks are met without a coin; corners->c is
 * then the final acceptance number. Each such number is tried at the least size that it allows. */
static double least_total(Corners *corners, double most) {
    DoubleSearch *search = corners->search;
    double least = fmax(corners->strict.row->n + 1, search->floor_n);
    double total =
        least_whole(could_meet_risks, corners, least, most, most < 3 * least ? most : least);
    while (total <= most) {
        int64_t c = corners->c = consumer_threshold(search, corners->strict, total).c;
        double alpha = 1 - acceptance(search, GOOD, corners->lenient, total, c).chance;
        if (c >= corners->strict.reject - 1 && meets(alpha, search->plans->risks.alpha))
            break;
        corners->c++;
        total = least_whole(protects_consumer, corners, total + 1, most, total + 1);
    }
    return total;
}

static void complete_plan(Corners *corners, double going_on, double most) {
    FirstStage first = corners->strict;
    double n = first.row->n, total = least_total(corners, most);
    if (total <= most)
        corners->search->plans->best =
            (Candidate){2,
                        {{(uint64_t)n, first.accept, first.reject},
                         {(uint64_t)(total - n), corners->c, corners->c + 1}},
                        n + (total - n) * going_on};
}

/* The first stage alone must not pass either risk. False if nothing is left. */
static bool tighten(const DoubleSearch *search, const Row *fewest, const Row *most, Box *box) {
    const Risks *risks = &search->plans->risks;
    while (box->accept.high >= box->accept.low &&
           (box->accept.high > box->reject.high - 2 || box->accept.high >= box->n.high ||
            !meets(most->below[BAD][box->accept.high], risks->beta)))
        box->accept.high--;
    while (box->reject.low <= box->reject.high &&
           (box->reject.low < box->accept.low + 2 ||
            1 - fewest->below[GOOD][box->reject.low - 1] > risks->alpha + 1e-12))
        box->reject.low++;
    return box->accept.low <= box->accept.high && box->reject.low <= box->reject.high;
}

/* The probability that lies between two corners, under both qualities. */
static double spanned(const Row *lenient, int64_t high, const Row *strict, int64_t low) {
    return lenient->below[GOOD][high] - strict->below[GOOD][low] + lenient->below[BAD][high] -
           strict->below[BAD][low];
}

/* The side that leaves the bounds loosest. */
static Range *side_to_split(const DoubleSearch *search, const Row *fewest, const Row *most,
                            Box *box) {
    Range *sides[] = {&box->n, &box->accept, &box->reject}, *widest = NULL;
    int64_t accept = box->accept.high, reject = box->reject.low - 1;
    double looseness[] = {spanned(fewest, accept, most, accept) +
                              (most->n - fewest->n) / search->plans->best.expected_n,
                          spanned(most, accept, most, box->accept.low),
                          0.3 * spanned(most, box->reject.high - 1, most, reject)};
    double loosest = -INFINITY;
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i]->low < sides[i]->high && looseness[i] > loosest) {
            loosest = looseness[i];
            widest = sides[i];
        }
    return widest;
}

static bool search_box(DoubleSearch *search, Box box) {
    double best = search->plans->best.expected_n * (1 - 1e-12);
    if ((double)box.n.low >= best)
        return true;
    if (search->work > BUDGET) {
        search->plans->exhaustive = false;
        return true;
    }
    const Row *fewest = first_sample(search, 0, box.n.low),
              *most = first_sample(search, 1, box.n.high);
    if (!fewest || !most)
        return false;
    if (!tighten(search, fewest, most, &box))
        return true;
    double going_on = most->below[GOOD][box.reject.low - 1] - fewest->below[GOOD][box.accept.high];
    double total =
        fmin(floor(fewest->n + (best - fewest->n) / fmax(going_on, 1e-300)), search->largest);
    Corners corners = {
        search, {fewest, box.accept.high, box.reject.high}, {most, box.accept.low, box.reject.low}};
    if (total < search->floor_n || (total > most->n && !could_meet_risks(&corners, total)))
        return true;
    Range *side = side_to_split(search, fewest, most, &box);
    if (!side) {
        search->completions++;
        complete_plan(&corners, going_on, total);
        return job_progress(search->job, "Searching double plans", NAN);
    }
    Range whole = *side, lower = {whole.low, whole.low + (whole.high - whole.low) / 2};
    if (search->completions > MANY_COMPLETIONS && side == &box.n && most->n < search->floor_n) {
        if (least_total(&corners, total) > total)
            return true;
        if (!search_box(search, (Box){{lower.high, lower.high}, box.accept, box.reject}))
            return false;
    }
    Range upper = {lower.high + 1, whole.high};
    *side = side == &box.accept ? upper : lower;
    if (!search_box(search, box))
        return false;
    *side = side == &box.accept ? lower : upper;
    return search_box(search, box);
}

bool search_double_plans(Job *job, PlanSearch *plans) {
    DoubleSearch *search = NEW(job, DoubleSearch, 1);
    if (!search)
        return false;
    double single = (double)plans->single.n, mean = single * plans->risks.null.mean;
    search->job = job;
    search->plans = plans;
    search->populations[GOOD] = &plans->risks.null;
    search->populations[BAD] = &plans->risks.alternative;
    search->floor_n = fixed_size_floor(&plans->risks);
    search->largest = fmin(plans->largest, 1000 * single);
    search->top = (int64_t)(mean + 9 * sqrt(mean)) + 14;
    Box all = {{1, (int64_t)single - 1}, {-1, search->top - 2}, {1, search->top}};
    /* A few first sizes give a good plan, which then prunes the rest. */
    static const double shares[] = {0.45, 0.4, 0.5, 0.35, 0.55};
    for (size_t i = 0; i < COUNT_OF(shares) && single >= 10; i++) {
        int64_t n = (int64_t)(shares[i] * single);
        if (!search_box(search, (Box){{n, n}, all.accept, all.reject}))
            return false;
    }
    return single < 2 || search_box(search, all);
}
