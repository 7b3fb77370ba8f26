#include "simulation/strategy/thresholds.h"

#include "base/sort.h"
#include "probability/special.h"
#include "simulation/strategy/policy.h"

/* The curves are compared at this many points, none beyond the last few rows at either end. */
enum { PROBES = 256, OUTERMOST_ROWS = 20, LANDMARKS = 1 << 15, FOLDS = 8 };

enum { FAR_PROBES = 48 }; /* At each end, each half as far again as the last. */

typedef struct Curves {
    const Regression *regression;
    size_t count;
    double **values; /* For each response, room for one of each fold. */
    size_t first;    /* The response that is the regression's first. Any before it is 0. */
} Curves;

static size_t best_at(const Curves *curves, double x) {
    regression_predict(curves->regression, (const double *[]){&x}, 1,
                       curves->values + curves->first);
    return best_response(curves->values, curves->count, 0);
}

static double gap_at(const Curves *curves, double x, size_t left, size_t right) {
    best_at(curves, x);
    return curves->values[right][0] - curves->values[left][0];
}

/* The jackknife error of the gap between two curves, over the slope at which they cross. */
static double crossing_error(const Curves *curves, double x, double width, size_t left,
                             size_t right) {
    double slope =
        (gap_at(curves, x + width, left, right) - gap_at(curves, x - width, left, right)) /
        (2 * width);
    /* At a jump the curves do not cross. It is placed between two rows, some way from each other.
     */
    if (gap_at(curves, x, left, right) > fabs(slope) * width / 8)
        return width / PROBES;
    double copies[FOLDS], mean = 0, squares = 0;
    for (size_t fold = 0; fold < FOLDS; fold++)
        copies[fold] = x;
    regression_predict_held_out(curves->regression, (const double *[]){copies}, 0, FOLDS,
                                curves->values + curves->first);
    for (size_t fold = 0; fold < FOLDS; fold++) {
        double gap = curves->values[right][fold] - curves->values[left][fold];
        mean += gap / FOLDS;
        squares += gap * gap;
    }
    return sqrt(fmax(0, squares - FOLDS * mean * mean) * (FOLDS - 1) / FOLDS) / fabs(slope);
}

/* Response `left` is the best at `low` but not at `high`. Gives the lead that follows it. */
static Lead next_lead(const Curves *curves, size_t left, double low, double high) {
    double width = high - low;
    for (int halving = 0; halving < 40; halving++) {
        double middle = low / 2 + high / 2;
        *(best_at(curves, middle) == left ? &low : &high) = middle;
    }
    size_t right = best_at(curves, high);
    return (Lead){right, {high, crossing_error(curves, high, width, left, right)}, {INFINITY}};
}

/* Evenly spaced in normal scores, so that the tails get their share. */
static bool place_probes(Job *job, const RegressionData *data, double *probes) {
    size_t count = MIN(data->rows, LANDMARKS);
    double *sorted = NEW(job, double, count);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = data->inputs[0][i * data->rows / count];
    sort_numbers(sorted, count);
    double widest = normal_quantile(fmin(0.25, OUTERMOST_ROWS / (double)data->rows), UPPER_TAIL);
    for (size_t i = 0; i < PROBES; i++) {
        double score = widest * (2.0 * (double)i / (PROBES - 1) - 1);
        probes[i] = sorted[(size_t)(normal_tail(score, LOWER_TAIL, false) * (double)count)];
    }
    return true;
}

static bool scan_probes(Job *job, Curves curves, const double *probes, size_t count, Leads *leads) {
    if (!(curves.values = NEW(job, double *, curves.count)))
        return false;
    for (size_t r = 0; r < curves.count; r++)
        if (!(curves.values[r] = NEW(job, double, FOLDS)))
            return false;
    Lead last = {best_at(&curves, probes[0]), {-INFINITY}, {INFINITY}};
    for (size_t i = 1; i < count; i++) {
        for (size_t k = 0; k < curves.count && best_at(&curves, probes[i]) != last.response; k++) {
            Lead next =
                next_lead(&curves, last.response, fmax(probes[i - 1], last.from.value), probes[i]);
            last.to = next.from;
            if (!PUSH(job, leads, last))
                return false;
            last = next;
        }
    }
    return PUSH(job, leads, last);
}

bool find_leads(Job *job, const Regression *regression, const RegressionData *data, Leads *leads) {
    double probes[PROBES];
    return place_probes(job, data, probes) &&
           scan_probes(job, (Curves){regression, data->response_count}, probes, PROBES, leads);
}

bool find_rival_leads(Job *job, const Regression *regression, const RegressionData *data,
                      Leads *leads) {
    double probes[PROBES + 2 * FAR_PROBES], *near = probes + FAR_PROBES;
    if (!place_probes(job, data, near))
        return false;
    for (size_t i = 0; i < FAR_PROBES; i++) {
        double reach = (near[PROBES - 1] - near[0]) / PROBES * pow(1.5, (double)i);
        probes[FAR_PROBES - 1 - i] = near[0] - reach;
        near[PROBES + i] = near[PROBES - 1] + reach;
    }
    return scan_probes(job, (Curves){regression, data->response_count + 1, .first = 1}, probes,
                       COUNT_OF(probes), leads);
}
