/* Random networks with awkward names through each writer and back, and files cut at every byte. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/networks/net.h"
#include "formats/networks/networks.h"
#include "formats/source.h"
#include "support/check.h"

static const char *const WORDS[] = {
    "yes",       "no",       "true",  "1_2",  "0",    "12+",  "<5",   ">=7.5",
    "Asy/Patch", "very low", "a,b",   "a_b",  "a`b",  "a-b",  "node", "if",
    "rest",      "table",    "50%",   "x//y", "a\"b", "c\\",  "Não",  "</NAME>&a",
    "(1)",       "{;}",      "# one", "none", "else", "=1+1", "1e3"};

static Word some_word(size_t index) {
    return word_of(WORDS[index % COUNT_OF(WORDS)], (Place){0});
}

static void fill_table(Job *job, uint64_t *seed, const Net *network, NetNode *node) {
    for (size_t i = node_cell_count(network, node); i > 0; i--) {
        double cell = test_below(seed, 6) ? pow(test_uniform(seed), 20) : 0;
        cr_assert(PUSH(job, &node->cells, node->kind == NODE_UTILITY ? 1e4 * cell - 7 : cell));
    }
}

static const Model *random_model(Job *job, uint64_t *seed, bool has_decisions) {
    Net network = {source_from_string(job, "random", "")};
    size_t count = 2 + test_below(seed, 8), first = test_below(seed, COUNT_OF(WORDS));
    for (size_t i = 0; i < count; i++) {
        NodeKind kind = !has_decisions        ? NODE_CHANCE
                        : i + 1 == count      ? NODE_UTILITY
                        : test_below(seed, 3) ? NODE_CHANCE
                                              : NODE_DECISION;
        NetNode *node = net_add(job, &network, some_word(first + i), kind);
        size_t states = kind == NODE_UTILITY ? 0 : 1 + test_below(seed, 4);
        for (size_t k = test_below(seed, COUNT_OF(WORDS)); states > 0; states--)
            assert_succeeds(job, node_add_state(job, node, some_word(k++)));
        for (size_t k = 0, start = test_below(seed, count); k < i; k++)
            if (test_below(seed, 3) == 0)
                cr_assert(PUSH(job, &node->parents, (start + k) % i));
        if (kind != NODE_DECISION)
            fill_table(job, seed, &network, node);
    }
    const Model *model = net_build(job, &network, true);
    assert_succeeds(job, model);
    return model;
}

static double utility_of(const Model *model, double *values) {
    for (size_t i = 0; i < model->quantities.count; i++)
        if (model_quantity(model, i)->kind == QUANTITY_FORMULA)
            values[i] =
                model_evaluate(model, model_quantity(model, i)->definition, (Outcome){values});
    return model->objective == NO_INDEX ? 0 : values[model->objective];
}

/* Gives every quantity of both models the same random state, by name, and checks that each has the
 * same probability or utility. */
static void compare_outcome(Job *job, uint64_t *seed, const Model *a, const Model *b,
                            double slack) {
    double *in_a = NEW(job, double, a->quantities.count);
    double *in_b = NEW(job, double, b->quantities.count);
    for (size_t i = 0; i < a->quantities.count; i++) {
        const Quantity *old = model_quantity(a, i);
        if (old->kind == QUANTITY_FORMULA)
            continue;
        size_t j = model_find(b, old->name);
        cr_assert(j != NO_INDEX, "%s is lost", old->name);
        const Quantity *new = model_quantity(b, j);
        cr_assert(new->state_count == old->state_count &&new->kind == old->kind, "%s", old->name);
        size_t state = test_below(seed, old->state_count);
        in_a[i] = old->states[state];
        in_b[j] = new->states[state];
        cr_assert_str_eq(model_show(job, a, in_a[i]), model_show(job, b, in_b[j]));
        if (old->kind == QUANTITY_DECISION)
            continue;
        Law was = model_law(a, old->definition, (Outcome){in_a});
        Law is = model_law(b, new->definition, (Outcome){in_b});
        assert_close(law_probability(b, j, &is, (Outcome){in_b}, in_b[j]),
                     law_probability(a, i, &was, (Outcome){in_a}, in_a[i]), slack);
    }
    assert_within(utility_of(b, in_b), utility_of(a, in_a), 0);
}

static void round_trip(const char *extension, bool holds_decisions, double slack) {
    Job *job = test_job();
    char *path = text_format(job, "%s/wald-XXXXXX%s", P_tmpdir, extension);
    cr_assert(close(mkstemps(path, (int)strlen(extension))) == 0);
    uint64_t seed = 5;
    for (int trial = 0; trial < 100; trial++) {
        const Model *model = random_model(job, &seed, holds_decisions && trial % 2);
        wald_conversion written;
        assert_succeeds(job, network_write(job, model, path, (NewTables){0}, &written));
        const wald_model *read = source_load(job, path, &(wald_reading){0});
        assert_succeeds(job, read);
        for (int i = 0; i < 50; i++)
            compare_outcome(job, &seed, model, source_model(read), slack);
    }
    unlink(path);
}

Test(round_trip, bif) {
    round_trip(".bif", false, 0);
}

Test(round_trip, hugin) {
    round_trip(".net", true, 0);
}

Test(round_trip, genie) {
    round_trip(".xdsl", true, 0);
}

Test(round_trip, xmlbif) {
    round_trip(".bifxml", true, 0);
}

/* The language divides each row by its sum. */
Test(round_trip, language) {
    round_trip(".wald", true, 4 * DBL_EPSILON);
}

static const char *const LAWNS[] = {"lawn.bif",    "lawn-javabayes.bif", "lawn.net",
                                    "lawn.bifxml", "lawn.xdsl",          "lawn.dne"};

static const SourceText *read_lawn(Job *job, size_t index) {
    const SourceText *whole =
        file_read(job, text_format(job, "tests/networks/files/%s", LAWNS[index]), 1 << 20);
    assert_succeeds(job, whole);
    return whole;
}

/* Whether it is read. A refusal must give its line. */
static bool try_reading(const SourceText *whole, size_t length, size_t changed, char byte) {
    Job job = job_fork(test_job());
    char *bytes = text_copy(&job, whole->bytes, length);
    if (changed < length)
        bytes[changed] = byte;
    bool read = network_read(&job, &(SourceText){whole->name, bytes, length}, NULL) != NULL;
    cr_assert(read != job_failed(&job));
    cr_assert(read || job.error->line > 0, "%s: %s", whole->name, job.error->message);
    job_recover(&job, job.error->status);
    return job_end(&job, read);
}

Test(damage, a_file_cut_anywhere_is_refused_with_its_line) {
    for (size_t i = 0; i < COUNT_OF(LAWNS); i++) {
        const SourceText *whole = read_lawn(test_job(), i);
        for (size_t length = 1; length + strlen(";\n") < whole->length; length++)
            cr_assert(!try_reading(whole, length, NO_INDEX, 0), "%s at %zu", whole->name, length);
    }
}

Test(damage, a_mistyped_byte_is_read_or_refused_with_its_line) {
    static const char BYTES[] = "{}()\";,/%= 9\\\xff";
    for (size_t i = 0; i < COUNT_OF(LAWNS); i++) {
        const SourceText *whole = read_lawn(test_job(), i);
        size_t refused = 0;
        for (size_t at = 0; at < whole->length; at++)
            for (size_t k = at % 3; k < sizeof BYTES; k += 3)
                refused += !try_reading(whole, whole->length, at, BYTES[k]);
        cr_assert(refused > whole->length);
    }
}
