#include "model/support.h"

#include "base/text.h"
#include "model/atoms.h"
#include "model/evaluate.h"

/* An argument's value in a row, if that needs no quantity. */
static double known_argument(const Model *model, const Expr *law, size_t at, size_t row,
                             double otherwise) {
    const Expr *argument = model_expr(model, law->arguments[at]);
    return argument->op == OP_NUMBER   ? argument->number
           : argument->op == OP_COLUMN ? argument->cells[row]
                                       : otherwise;
}

/* The widest support that any values of the unknown parameters could give. */
static void widest_support(const Model *model, const Expr *law, size_t row, double *least,
                           double *greatest) {
    if (law->op == OP_TRUNCATE) {
        widest_support(model, model_expr(model, law->arguments[0]), row, least, greatest);
        *least = fmax(*least, known_argument(model, law, 1, row, -INFINITY));
        *greatest = fmin(*greatest, known_argument(model, law, 2, row, INFINITY));
        return;
    }
    FamilyId id = law->family->id;
    bool has_ends = id == FAMILY_UNIFORM || id == FAMILY_TRIANGULAR || id == FAMILY_PERT;
    *least = has_ends ? known_argument(model, law, 0, row, -INFINITY)
             : id == FAMILY_NORMAL || id == FAMILY_STUDENT_T ? -INFINITY
                                                             : 0;
    *greatest = has_ends ? known_argument(model, law, law->count - 1, row, INFINITY)
                : id == FAMILY_BETA || id == FAMILY_BERNOULLI ? 1
                : id == FAMILY_BINOMIAL ? known_argument(model, law, 0, row, INFINITY)
                                        : INFINITY;
}

static const char *choice_misfit(Job *job, const Model *model, const Expr *choice, double value) {
    if (choice_entry(model, choice, value))
        return NULL;
    Suggestion search = {.typed = model_show(job, model, value)};
    for (size_t i = 0; is_label(value) && i < choice->count; i += 2)
        suggestion_offer(&search,
                         model_show(job, model, model_expr(model, choice->arguments[i])->number));
    return text_format(job, "which is not one of its values%s", suggestion_hint(&search));
}

/* At these ends the density is 0 or infinite, unless the shape that governs it is 1. */
static bool is_open_end(const Model *model, const Expr *law, size_t row, double value) {
    const Expr *family = law->op == OP_TRUNCATE ? model_expr(model, law->arguments[0]) : law;
    FamilyId id = family->family->id;
    if (id == FAMILY_BETA && value == 1)
        return known_argument(model, family, 1, row, 0) != 1;
    bool has_shape = id == FAMILY_BETA || id == FAMILY_GAMMA || id == FAMILY_WEIBULL;
    return value == 0 &&
           (id == FAMILY_LOGNORMAL || (has_shape && known_argument(model, family, 0, row, 0) != 1));
}

const char *law_misfit(Job *job, const Model *model, ExprId id, size_t row, double value) {
    const Expr *law = model_expr(model, id);
    if (law->op == OP_IF)
        return law_misfit(job, model, law->arguments[1], row, value)
                   ? law_misfit(job, model, law->arguments[2], row, value)
                   : NULL;
    if (law->op == OP_CHOICE)
        return choice_misfit(job, model, law, value);
    if (law->op != OP_FAMILY && law->op != OP_TRUNCATE)
        return NULL;
    double least;
    double greatest;
    widest_support(model, law, row, &least, &greatest);
    if (is_label(value) || !isfinite(value))
        return "but its values are finite numbers";
    if (value < least || value > greatest)
        return text_format(job, "but it is never %s %s", value < least ? "below" : "above",
                           model_show(job, model, value < least ? least : greatest));
    if (is_open_end(model, law, row, value))
        return "but its values only come near that, and never reach it";
    return law->is_discrete && value != floor(value) ? "but its values are whole numbers" : NULL;
}

static bool check_plate(Job *job, const Model *model, const Plate *plate) {
    for (size_t row = 0; plate->values && row < plate->rows; row++) {
        const char *reason = law_misfit(job, model, plate->law, row, plate->values[row]);
        if (!reason)
            continue;
        job_record(job, WALD_IMPOSSIBLE, "the data are impossible: in %s %zu of %s, '%s' is %s, %s",
                   plate->file ? "row" : "item", plate->lines[row],
                   plate->file ? plate->file : "the list", plate->name,
                   model_show(job, model, plate->values[row]), reason);
        job_locate(job, plate->place);
        return false;
    }
    return !job_failed(job);
}

bool model_add_plate(Job *job, Model *model, Plate plate) {
    return check_plate(job, model, &plate) && plate_heed_atoms(job, model, &plate) &&
           PUSH(job, &model->plates, plate);
}
