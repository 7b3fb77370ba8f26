#include "probability/numeric.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_roots.h>

enum { MOST_ROOT_STEPS = 300, MOST_PANELS = 200 };

static double iterate_to_root(gsl_root_fsolver *solver) {
    for (int step = 0; step < MOST_ROOT_STEPS; step++) {
        if (gsl_root_fsolver_iterate(solver) != GSL_SUCCESS)
            return NAN;
        double low = gsl_root_fsolver_x_lower(solver), high = gsl_root_fsolver_x_upper(solver);
        if (gsl_root_test_interval(low, high, 1e-16, 1e-15) == GSL_SUCCESS)
            break;
    }
    return gsl_root_fsolver_root(solver);
}

/* The solver is on the stack, since gsl_root_fsolver_alloc could fail. */
double find_root(RealFunction *f, void *context, double low, double high) {
    gsl_function function = {f, context};
    double state[32]; /* Brent's method keeps eight. */
    gsl_root_fsolver solver = {.type = gsl_root_fsolver_brent, .state = state};
    bool bracketed = solver.type->size <= sizeof state &&
                     gsl_root_fsolver_set(&solver, &function, low, high) == GSL_SUCCESS;
    return bracketed ? iterate_to_root(&solver) : NAN;
}

typedef struct Panel {
    double low, high, integral, error, magnitude;
} Panel;

static Panel panel_over(const gsl_function *function, double low, double high) {
    Panel panel = {low, high};
    double spread;
    gsl_integration_qk21(function, low, high, &panel.integral, &panel.error, &panel.magnitude,
                         &spread);
    return panel;
}

/* GSL's own driver needs a workspace from malloc, which could fail. */
double integrate(RealFunction *f, void *context, double low, double high, double negligible) {
    gsl_function function = {f, context};
    Panel panels[MOST_PANELS];
    panels[0] = panel_over(&function, low, high);
    for (size_t count = 1;; count++) {
        Panel total = {0}, *worst = panels;
        for (Panel *panel = panels; panel < panels + count; panel++) {
            total.integral += panel->integral;
            total.error += panel->error;
            total.magnitude += panel->magnitude;
            if (panel->error > worst->error)
                worst = panel;
        }
        if (count == MOST_PANELS || !(total.error > fmax(negligible, 1e-12 * total.magnitude)))
            return total.integral;
        double middle = (worst->low + worst->high) / 2;
        panels[count] = panel_over(&function, middle, worst->high);
        *worst = panel_over(&function, worst->low, middle);
    }
}
