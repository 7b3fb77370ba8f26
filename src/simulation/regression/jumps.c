/* A spline blurs a jump, and a rule then changes its choice in the wrong place, just where much is
 * at stake. The blur leaves residuals of one sign before the jump and of the other after it, so
 * they are scanned in the order of each input, and then along the response's trend. Each jump that
 * is found becomes one more input: the side that a row is on. */
#include <math.h>
#include <string.h>

#include "simulation/regression/borders.h"
#include "simulation/regression/ranks.h"

enum {
    MOST_JUMPS = 6,
    MOST_SCANNED_ROWS = 1 << 15,
    MOST_RESPONSES = 9, /* More are a fine grid of options, whose jumps would be too many to fit. */
    MOST_REFITS = 14,
    GENTLE_REACH = 2, /* An input that needs only a line and one bend has no jump. */
    NARROWEST_WINDOW = 6,
    FEW_ROWS = 4096, /* So few may not show that an input is rough, and cost little to scan. */
    DOUBTFUL_PART =
        10, /* Only this part of the rows, on each side of a border, may be misplaced. */
    PLACINGS = 5
};

static const double LEAST_HEIGHT = 0.1; /* In standard deviations of the response. */

typedef struct Search {
    Job *job;
    const RegressionData *data;
    const Regression *regression;
    size_t rows; /* Those that are scanned. */
    Border borders[MOST_JUMPS];
    size_t count, refits;
    const Ranked **orders; /* Of each input, once needed. */
    double **fitted;
    double *sums, *squares; /* Of the residuals up to each rank. */
    double *pulls;
} Search;

typedef struct Jump {
    Border border;
    double score;
    bool is_found;
} Jump;

static const Ranked *rank_rows(const Search *search, const Border *border) {
    Job scratch = job_fork(search->job);
    double *keys = NEW(&scratch, double, search->rows);
    for (size_t row = 0; keys && row < search->rows; row++)
        keys[row] = border_key(border, search->data->inputs, row);
    const Ranked *order = keys ? rank_keys(search->job, keys, search->rows) : NULL;
    return job_end(&scratch, order) ? order : NULL;
}

static double cut_before(const Ranked *ranked) {
    return ranked[-1].key / 2 + ranked->key / 2;
}

/* Scores each gap by the likelihood ratio for unequal means in the windows on its two sides. */
static void scan_windows(const Search *search, const Ranked *order, size_t width, double least,
                         Border border, Jump *best) {
    const double *sums = search->sums, *squares = search->squares;
    double size = (double)width, freedom = 2 * size - 2, share = -expm1(-best->score / freedom);
    double rounding = 1e-9 * squares[search->rows];
    for (size_t at = width; at + width <= search->rows; at++) {
        double left = sums[at] - sums[at - width], right = sums[at + width] - sums[at];
        double between = (right - left) * (right - left),
               total = 2 * size * (squares[at + width] - squares[at - width] + rounding) -
                       (right + left) * (right + left);
        if (between <= share * total || fabs(right - left) <= least * size ||
            order[at].key == order[at - 1].key)
            continue;
        share = between / total;
        border.cut = cut_before(&order[at]);
        *best = (Jump){border, -freedom * log1p(-share), true};
    }
}

static void scan(const Search *search, size_t response, const Ranked *order, Border border,
                 Jump *best) {
    const double *actual = search->data->responses[response];
    double sum = 0, squares = 0, rows = (double)search->rows;
    for (size_t rank = 0; rank < search->rows; rank++) {
        double residual = actual[order[rank].row] - search->fitted[response][order[rank].row],
               shifted = actual[rank] - actual[0];
        search->sums[rank + 1] = search->sums[rank] + residual;
        search->squares[rank + 1] = search->squares[rank] + residual * residual;
        sum += shifted;
        squares += shifted * shifted;
    }
    double least = LEAST_HEIGHT * sqrt((squares - sum * sum / rows) / rows);
    size_t narrowest = (size_t)(NARROWEST_WINDOW * (1 + search->data->redundancy));
    for (size_t width = narrowest; least > 0 && 8 * width < search->rows; width *= 2)
        scan_windows(search, order, width, least, border, best);
}

static bool is_rough(const Search *search, size_t index) {
    const Input *input = &search->regression->inputs[index];
    return !input->is_grouped && (input->used > GENTLE_REACH || search->rows <= FEW_ROWS);
}

static bool any_rough(const Search *search) {
    for (size_t i = 0; i < search->data->input_count; i++)
        if (is_rough(search, i))
            return true;
    return false;
}

/* The clearest jump, if one is clearer than chance would make any. */
static Jump find_jump(const Search *search) {
    const RegressionData *data = search->data;
    double places = (double)(search->rows * data->input_count * data->response_count);
    Jump best = {.score = (8 + 2 * log(places)) * (1 + data->redundancy)};
    regression_predict(search->regression, data->inputs, search->rows, search->fitted);
    for (size_t i = 0; i < data->input_count; i++) {
        Border border = {.input = i};
        if (!is_rough(search, i) ||
            (!search->orders[i] && !(search->orders[i] = rank_rows(search, &border))))
            continue;
        for (size_t r = 0; r < data->response_count; r++)
            scan(search, r, search->orders[i], border, &best);
    }
    bool may_slant = data->input_count > 1 && data->input_count <= MOST_SLANTED_INPUTS;
    for (size_t r = 0; may_slant && r < data->response_count; r++) {
        Border border;
        const Ranked *order = border_along_trend(search->job, search->regression, data,
                                                 data->responses[r], search->rows, &border)
                                  ? rank_rows(search, &border)
                                  : NULL;
        if (order)
            scan(search, r, order, border, &best);
    }
    return best;
}

/* By how much each row's squared residuals fall if it is put past a border, not before it. */
static void find_pulls(Search *search, Border *border) {
    const RegressionData *data = search->data;
    double cut = border->cut;
    memset(search->pulls, 0, search->rows * sizeof(double));
    for (int sign = -1; sign <= 1; sign += 2) {
        border->cut = sign < 0 ? -INFINITY : INFINITY;
        regression_predict(search->regression, data->inputs, search->rows, search->fitted);
        for (size_t r = 0; r < data->response_count; r++)
            for (size_t row = 0; row < search->rows; row++) {
                double residual = data->responses[r][row] - search->fitted[r][row];
                search->pulls[row] += sign * residual * residual;
            }
    }
    border->cut = cut;
}

/* Far from a border, the other side's fit is an extrapolation, and its pull means nothing. */
static bool settle_far_rows(const Search *search, const Border *border) {
    const Ranked *order = border->slant ? rank_rows(search, border) : search->orders[border->input];
    size_t before = 0, reach = search->rows / DOUBTFUL_PART;
    while (order && before < search->rows && order[before].key <= border->cut)
        before++;
    for (size_t rank = 0; order && rank < search->rows; rank++) {
        double *pull = &search->pulls[order[rank].row];
        if (rank + reach < before || rank > before + reach)
            *pull = rank < before ? -fabs(*pull) : fabs(*pull);
    }
    return order;
}

/* Moves a border to where the fit is best, which finds it more closely than a scan does if the
 * jump's height depends on other inputs. True if some row changed sides. */
static bool place_border(Search *search, Border *border) {
    const RegressionData *data = search->data;
    Border was = *border;
    find_pulls(search, border);
    if (!settle_far_rows(search, border) ||
        (border->slant && !border_turn(search->job, data, search->pulls, search->rows, border)))
        return false;
    const Ranked *order = border->slant ? rank_rows(search, border) : search->orders[border->input];
    if (!order)
        return false;
    double loss = 0, least = INFINITY;
    for (size_t rank = 1; rank < search->rows; rank++) {
        loss += search->pulls[order[rank - 1].row];
        if (loss < least && order[rank - 1].key < order[rank].key) {
            least = loss;
            border->cut = cut_before(&order[rank]);
        }
    }
    double change = 0;
    for (size_t row = 0; row < search->rows; row++) {
        bool present = border_key(&was, data->inputs, row) > was.cut;
        change +=
            search->pulls[row] * ((border_key(border, data->inputs, row) > border->cut) - present);
    }
    if (!(change > 0))
        *border = was;
    return change > 0;
}

static bool refit(Search *search) {
    RegressionData scanned = *search->data;
    scanned.rows = search->rows;
    search->refits++;
    search->regression = fit_splines(search->job, &scanned, search->borders, search->count);
    return search->regression;
}

static bool add_jump(Search *search, Border border) {
    search->borders[search->count++] = border;
    bool moved = refit(search);
    for (size_t round = 0; moved && round < PLACINGS && search->refits < MOST_REFITS; round++) {
        moved = false;
        for (size_t i = 0; i < search->count; i++)
            moved |= place_border(search, &search->borders[i]);
        moved = moved && refit(search);
    }
    return !job_failed(search->job);
}

static bool find_borders(Search *search) {
    Job *job = search->job;
    const RegressionData *data = search->data;
    search->orders = NEW(job, const Ranked *, data->input_count);
    search->fitted = NEW(job, double *, data->response_count);
    for (size_t r = 0; search->fitted && r < data->response_count; r++)
        search->fitted[r] = NEW(job, double, search->rows);
    search->sums = NEW(job, double, search->rows + 1);
    search->squares = NEW(job, double, search->rows + 1);
    search->pulls = NEW(job, double, search->rows);
    while (!job_failed(job) && search->count < MOST_JUMPS && any_rough(search)) {
        Jump jump = find_jump(search);
        if (!jump.is_found || !add_jump(search, jump.border))
            break;
    }
    return !job_failed(job);
}

const Regression *regression_fit(Job *job, const RegressionData *data) {
    Job scratch = job_fork(job);
    Search search = {&scratch, data, fit_splines(job, data, NULL, 0),
                     MIN(data->rows, MOST_SCANNED_ROWS)};
    if (search.regression && data->response_count <= MOST_RESPONSES && any_rough(&search) &&
        data->input_count + MOST_JUMPS <= MOST_REGRESSION_INPUTS && find_borders(&search) &&
        search.count > 0) {
        Border *borders = COPY(job, Border, search.borders, search.count);
        for (size_t i = 0; borders && i < search.count; i++)
            if (borders[i].slant)
                borders[i].slant = COPY(job, Slant, borders[i].slant, 1);
        search.regression = job_failed(job) ? NULL : fit_splines(job, data, borders, search.count);
    }
    return job_end(&scratch, !job_failed(job)) ? search.regression : NULL;
}

bool regression_has_inputs(const Regression *regression) {
    return regression->term_count > 1;
}

bool regression_is_one_curve(const Regression *regression) {
    bool is_smooth = regression->input_count == 1 && !regression->inputs->is_grouped;
    for (size_t i = 0; is_smooth && i < regression->inputs->basis.count; i++)
        is_smooth = regression->inputs->basis.curves[i].kind != CURVE_LEVEL;
    return is_smooth;
}
