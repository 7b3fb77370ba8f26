/* Control charts for counts. Rows are numbered from 1. */
#ifndef WALD_CONTROL_H
#define WALD_CONTROL_H

#include "wald/hypotheses.h"

typedef enum wald_chart_kind {
    WALD_CHART_P,    /* The fraction defective. */
    WALD_CHART_NP,   /* The number defective, in samples of one size. */
    WALD_CHART_C,    /* Defects in a sample. */
    WALD_CHART_U,    /* Defects per unit. */
    WALD_CHART_LANEY /* A p chart whose limits allow for variation between samples. */
} wald_chart_kind;

typedef enum wald_chart_limits {
    WALD_LIMITS_SIGMA, /* Three standard deviations. */
    WALD_LIMITS_EXACT, /* At most alpha / 2 in each tail. */
    WALD_LIMITS_COST   /* One limit, of least expected cost. */
} wald_chart_limits;

typedef struct wald_chart_request {
    wald_chart_kind kind;
    size_t rows;
    const double *counts;
    const double *sizes; /* Or NULL, and every row has `size`. A c chart needs neither. */
    double size;
    const size_t *baseline; /* The rows that set the limits. If there are none, all do. */
    size_t baseline_count;
    const size_t *exclude; /* Rows left out of the baseline. */
    size_t exclude_count;
    wald_chart_limits limits;
    double alpha;
    double shifted; /* The fraction or rate to detect, for limits by cost. */
    wald_error_costs costs;
} wald_chart_request;

/* A point on a limit is in control. A limit that the chart does not have is NaN. */
typedef struct wald_chart_point {
    double value, lower, upper;
} wald_chart_point;

/* Nelson's rule 2 (nine on one side), 3 (six rising or falling) or 4 (fourteen alternating). */
typedef struct wald_chart_run {
    uint64_t rule, from, to;
} wald_chart_run;

typedef struct wald_control_chart {
    double center;
    size_t count;
    wald_chart_point *points;
    size_t out_of_control_count;
    uint64_t *out_of_control;
    size_t run_count;
    wald_chart_run *runs;
    /* The chance that a point in control falls outside, averaged over rows. NaN for Laney. */
    double false_alarm_rate;
    double laney_sigma; /* How many times the binomial's spread; NaN for the others. */
} wald_control_chart;

/* `settings` may be NULL. Free the result with wald_free. An error in a row gives its number as
 * the error's `line`. */
WALD_API wald_control_chart *wald_chart(const wald_chart_request *request,
                                        const wald_settings *settings, wald_error *error);

#endif
