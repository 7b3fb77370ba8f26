/* The c = 0 and MIL-STD-105E single sampling plans. docs/quality.md says where the numbers come
 * from. */
#include <string.h>

#include "base/digits.h"
#include "base/text.h"
#include "quality/plans/curve.h"

enum { LOT_CLASSES = 15, ZERO_COLUMNS = 16 };

/* The largest lot of each class but the last. */
static const uint64_t lot_limits[LOT_CLASSES - 1] = {8,   15,   25,   50,    90,    150,    280,
                                                     500, 1200, 3200, 10000, 35000, 150000, 500000};

/* The columns' AQLs, in thousandths of a percent. */
static const int aqls[] = {10,    15,    25,     40,     65,     100,    150,    250,    400,
                           650,   1000,  1500,   2500,   4000,   6500,   10000,  15000,  25000,
                           40000, 65000, 100000, 150000, 250000, 400000, 650000, 1000000};

/* Sample sizes by lot class and AQL. 0 is the whole lot. */
static const uint16_t zero_sizes[LOT_CLASSES][ZERO_COLUMNS] = {
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5, 3, 2, 2},
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 13, 8, 5, 3, 2, 2},
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 20, 13, 8, 5, 3, 3, 2},
    {0, 0, 0, 0, 0, 0, 0, 0, 32, 20, 13, 8, 5, 5, 5, 3},
    {0, 0, 0, 0, 0, 0, 80, 50, 32, 20, 13, 8, 7, 6, 5, 4},
    {0, 0, 0, 0, 0, 125, 80, 50, 32, 20, 13, 12, 11, 7, 6, 5},
    {0, 0, 0, 0, 200, 125, 80, 50, 32, 20, 20, 19, 13, 10, 7, 6},
    {0, 0, 0, 315, 200, 125, 80, 50, 48, 47, 29, 21, 16, 11, 9, 7},
    {0, 800, 500, 315, 200, 125, 80, 75, 73, 47, 34, 27, 19, 15, 11, 8},
    {1250, 800, 500, 315, 200, 125, 120, 116, 73, 53, 42, 35, 23, 18, 13, 9},
    {1250, 800, 500, 315, 200, 192, 189, 116, 86, 68, 50, 38, 29, 22, 15, 9},
    {1250, 800, 500, 315, 300, 294, 189, 135, 108, 77, 60, 46, 35, 29, 15, 9},
    {1250, 800, 500, 490, 476, 294, 218, 170, 123, 96, 74, 56, 40, 29, 15, 9},
    {1250, 800, 750, 715, 476, 345, 270, 200, 156, 119, 90, 64, 40, 29, 15, 9},
    {1250, 1200, 1112, 715, 556, 435, 303, 244, 189, 143, 102, 64, 40, 29, 15, 9},
};

/* Table I: the code letter of each lot class. */
static const char code_letters[][LOT_CLASSES + 1] = {
    [WALD_LEVEL_I] = "AABCCDEFGHJKLMN",   [WALD_LEVEL_II] = "ABCDEFGHJKLMNPQ",
    [WALD_LEVEL_III] = "BCDEFGHJKLMNPQR", [WALD_LEVEL_S1] = "AAAABBBBCCCCDDD",
    [WALD_LEVEL_S2] = "AAABBBCCCDDDEEE",  [WALD_LEVEL_S3] = "AABBCCDDEEFFGGH",
    [WALD_LEVEL_S4] = "AABCCDEEFGGHJJK",
};

static const char letters[] = "ABCDEFGHJKLMNPQRS";
static const uint16_t sizes[] = {2,   3,   5,   8,   13,  20,   32,   50,  80,
                                 125, 200, 315, 500, 800, 1250, 2000, 3150};

/* Tables II are constant along diagonals, where the row plus the column is the same. One diagonal
 * accepts on 0, the next two hold arrows, and the rest climb a ladder of acceptance numbers. */
enum { LADDER_GAP = 3, ROW_E = 4 };
static const uint8_t normal_ladder[] = {1, 2, 3, 5, 7, 10, 14, 21, 30, 44};
static const uint8_t tightened_ladder[] = {1, 2, 3, 5, 8, 12, 18, 27, 41};

/* Acceptance and rejection numbers, for row B and for those below it. Row A's are as in normal. */
static const uint8_t reduced_ladders[2][COUNT_OF(normal_ladder)][2] = {
    {{0, 2}, {1, 3}, {2, 4}, {3, 5}, {5, 6}, {7, 8}, {10, 11}, {14, 15}, {21, 22}, {30, 31}},
    {{0, 2}, {1, 3}, {1, 4}, {2, 5}, {3, 6}, {5, 8}, {7, 10}, {10, 13}, {14, 17}, {21, 24}}};

/* `zero` is the row that accepts on 0 in this column. */
static int follow_arrows(int row, int zero, bool is_tightened) {
    int rungs = (int)(is_tightened ? COUNT_OF(tightened_ladder) : COUNT_OF(normal_ladder));
    int first_rung = zero + LADDER_GAP, last_row = (int)COUNT_OF(sizes) - (is_tightened ? 1 : 2);
    if (row >= first_rung) {
        while (row - first_rung >= (row <= ROW_E ? rungs : rungs - 2))
            row--;
        return row;
    }
    if (first_rung > last_row || (row <= zero && !(is_tightened && zero == 0)))
        return zero;
    return !is_tightened && row == zero + 1 && zero >= 0 ? zero : first_rung;
}

static void look_up_105e(const wald_standard_request *request, size_t lot_class, int column,
                         wald_standard_plan *plan) {
    bool is_tightened = request->inspection == WALD_INSPECTION_TIGHTENED;
    bool is_reduced = request->inspection == WALD_INSPECTION_REDUCED;
    plan->code_letter = code_letters[request->level][lot_class];
    int zero = (is_tightened ? 15 : 14) - column;
    int row =
        follow_arrows((int)(strchr(letters, plan->code_letter) - letters), zero, is_tightened);
    int rung = row - zero - LADDER_GAP;
    int64_t accept = rung < 0 ? 0 : (is_tightened ? tightened_ladder : normal_ladder)[rung];
    plan->plan_letter = letters[row];
    plan->stage = (wald_stage){sizes[!is_reduced ? row
                                     : row < 2   ? 0
                                                 : row - 2],
                               accept, accept + 1};
    if (is_reduced && rung >= 0 && row > 0) {
        plan->stage.accept = reduced_ladders[row > 1][rung][0];
        plan->stage.reject = reduced_ladders[row > 1][rung][1];
    }
    plan->edition = is_tightened ? "MIL-STD-105E (1989), Tables I and II-B"
                    : is_reduced ? "MIL-STD-105E (1989), Tables I and II-C"
                                 : "MIL-STD-105E (1989), Tables I and II-A";
}

static int find_column(Job *job, double aql, size_t columns) {
    Text listed = {0};
    for (size_t column = 0; column < columns; column++) {
        if (fabs(aql * 1e5 - aqls[column]) <= 1e-9 * aqls[column])
            return (int)column;
        text_print(job, &listed, "%s%s%%", list_separator(column, columns, " or "),
                   digits_of(aqls[column] / 1e3).text);
    }
    job_record(job, WALD_BAD_INPUT, "the table has no column for that AQL; use %s",
               text_string(&listed));
    return -1;
}

/* A count below the rejection number accepts the lot, even if it is above the acceptance number. */
static void find_risks(wald_sampling sampling, wald_stage stage, double aql, double *alpha,
                       double *ltpd) {
    double n = (double)stage.n, reject = (double)stage.reject;
    bool counts_defects = sampling == WALD_SAMPLING_POISSON;
    Population at_aql = sampled_population(sampling, 0, aql);
    *alpha = sum_at_least(&at_aql, n, reject);
    Distribution limit = counts_defects
                             ? distribution_of(FAMILY_GAMMA, (double[]){reject, n})
                             : distribution_of(FAMILY_BETA, (double[]){reject, n - reject + 1});
    *ltpd = counts_defects || reject <= n ? distribution_quantile(&limit, 0.1, UPPER_TAIL) : NAN;
}

static void add_risks(double aql, bool counts_defects, wald_standard_plan *plan) {
    bool items_can_reject = aql < 1 && (uint64_t)plan->stage.reject <= plan->stage.n;
    plan->sampling =
        counts_defects && !items_can_reject ? WALD_SAMPLING_POISSON : WALD_SAMPLING_BINOMIAL;
    find_risks(plan->sampling, plan->stage, aql, &plan->alpha, &plan->ltpd);
    if (counts_defects)
        find_risks(WALD_SAMPLING_POISSON, plan->stage, aql, &plan->poisson_alpha,
                   &plan->poisson_ltpd);
}

static bool look_up(Job *job, const wald_standard_request *request, wald_standard_plan *plan) {
    bool is_zero = request->standard == WALD_ZERO_ACCEPTANCE;
    if (request->lot < 2)
        return fail(job, WALD_BAD_INPUT, "the tables start at a lot of 2");
    if ((unsigned)request->level > WALD_LEVEL_S4)
        return fail(job, WALD_BAD_USAGE, "the level is not one of wald_level");
    if (is_zero &&
        (request->level != WALD_LEVEL_II || request->inspection != WALD_INSPECTION_NORMAL))
        return fail(job, WALD_BAD_USAGE,
                    "the c = 0 table has no levels, and no tightened or reduced inspection");
    int column = find_column(job, request->aql, is_zero ? ZERO_COLUMNS : COUNT_OF(aqls));
    if (column < 0)
        return false;
    size_t lot_class = 0;
    while (lot_class < COUNT_OF(lot_limits) && request->lot > lot_limits[lot_class])
        lot_class++;
    *plan = (wald_standard_plan){.poisson_alpha = NAN, .poisson_ltpd = NAN};
    if (is_zero) {
        plan->stage = (wald_stage){zero_sizes[lot_class][column], 0, 1};
        plan->edition = "Squeglia's c = 0 table, in the variant with n = 20 (not 29) for lots of "
                        "151 to 280 at AQL 1.0%";
    } else {
        look_up_105e(request, lot_class, column, plan);
    }
    plan->inspect_all = plan->stage.n == 0 || plan->stage.n >= request->lot;
    if (plan->inspect_all)
        plan->stage.n = request->lot;
    add_risks(request->aql, column >= ZERO_COLUMNS, plan);
    return true;
}

bool wald_plan_standard(const wald_standard_request *request, wald_standard_plan *plan,
                        wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, look_up(&job, request, plan));
}
