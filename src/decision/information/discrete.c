#include "decision/information/discrete.h"

#include "exact/closed_form.h"
#include "exact/diagram.h"
#include "model/build.h"

static const double ROUNDING = 1e-13;

double gain_beyond_rounding(double gain, double value) {
    return gain > ROUNDING * fabs(value) ? gain : 0;
}

bool gain_exactly(Job *job, const Model *model, double value, const Indices *known, double *gain) {
    Job scratch = job_fork(job);
    const Model *informed = model_inform(&scratch, model, known->items, known->count);
    informed = informed ? conjugate_predictives(&scratch, informed) : NULL;
    double informed_value = value;
    bool solved = informed && diagram_value(&scratch, informed, &informed_value);
    *gain = gain_beyond_rounding(objective_sign(model) * (informed_value - value), value);
    return job_end(&scratch, solved);
}
