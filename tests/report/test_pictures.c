#include <errno.h>

#include "report/graph/layout.h"
#include "report/svg/canvas.h"
#include "support/check.h"
#include "wald/table.h"

enum { BOXES = 100, ARROWS = 180 };

static GraphLayout tangled_graph(bool runs_down) {
    GraphLayout graph = {BOXES, ARROWS, NEW(test_job(), GraphBox, BOXES),
                         NEW(test_job(), GraphArrow, ARROWS), runs_down};
    for (size_t i = 0; i < BOXES; i++)
        graph.boxes[i] = (GraphBox){(double)(40 + i * 37 % 120), (double)(24 + i * 11 % 50)};
    for (size_t i = 0; i < ARROWS; i++) { /* Later boxes point to earlier ones. */
        size_t from = 1 + i * 53 % (BOXES - 1);
        graph.arrows[i] = (GraphArrow){from, from - 1 - i * 7 % (from < 20 ? from : 20)};
    }
    return graph;
}

/* Negative inside the box. */
static double distance_from(const GraphBox *box, Spot at) {
    return fmax(fabs(at.x - box->center.x) - box->width / 2,
                fabs(at.y - box->center.y) - box->height / 2);
}

static void check_layout(const GraphLayout *graph) {
    for (const GraphBox *a = graph->boxes; a < graph->boxes + BOXES; a++) {
        cr_assert(a->center.x >= a->width / 2 - 1 &&
                  a->center.x + a->width / 2 <= graph->width + 1);
        cr_assert(a->center.y >= a->height / 2 - 1 &&
                  a->center.y + a->height / 2 <= graph->height + 1);
        for (const GraphBox *b = graph->boxes; b < a; b++)
            cr_assert(fabs(a->center.x - b->center.x) > (a->width + b->width) / 2 ||
                      fabs(a->center.y - b->center.y) > (a->height + b->height) / 2);
    }
    for (const GraphArrow *arrow = graph->arrows; arrow < graph->arrows + ARROWS; arrow++) {
        Spot start = arrow->path.items[0], tip = arrow->path.items[arrow->path.count - 1];
        cr_assert(arrow->path.count % 3 == 1);
        cr_assert(fabs(distance_from(&graph->boxes[arrow->from], start)) < 2);
        cr_assert(fabs(distance_from(&graph->boxes[arrow->to], tip)) < 2);
        cr_assert(graph->runs_down ? start.y < tip.y : start.x < tip.x);
    }
}

Test(layout, boxes_are_apart_and_arrows_join_them) {
    for (int runs_down = 0; runs_down <= 1; runs_down++) {
        GraphLayout layered = tangled_graph(runs_down), by_dot = tangled_graph(runs_down);
        cr_assert(layout_in_layers(test_job(), &layered));
        check_layout(&layered);
        cr_assert(layout_by_graphviz(test_job(), &by_dot));
        check_layout(&by_dot);
    }
}

static int collect(void *context, const char *bytes, size_t length) {
    return text_append(test_job(), context, bytes, length) ? 0 : ENOMEM;
}

static const char *page_of(const char *operation, const wald_argument *arguments, size_t count,
                           const wald_settings *settings) {
    wald_error error;
    wald_request request = {wald_operation_find(operation, &error), count, arguments, WALD_AS_JSON};
    wald_document *document = wald_run(&request, settings, &error);
    cr_assert(document, "%s", error.message);
    Text page = {0};
    cr_assert(wald_document_render(document, WALD_AS_HTML, &(wald_sink){collect, &page}, &error));
    wald_free(document);
    return text_string(&page);
}

Test(page, quotes_a_model_in_memory_with_its_scenario_and_settings) {
    wald_error error;
    wald_reading reading = {.scenario.set = WALD_STRINGS("k=2")};
    wald_model *model = wald_model_parse("k = 1; x ~ normal(k, 1)", &reading, NULL, &error);
    const char *page =
        page_of("query", COUNTED(wald_argument, {"expression", "x"}, {"model", .model = model}),
                &(wald_settings){.seed = 7, .draws = 5000});
    cr_assert(strstr(
        page, "wald query --text 'k = 1; x ~ normal(k, 1)' --set k=2 x --draws 5000 --seed 7<"));
    cr_assert(strstr(page, "The distribution of x"));
    wald_free(model);
}

Test(page, names_a_table_in_memory) {
    wald_error error;
    wald_column column = {.name = "flaws", .numbers = (double[]){3, 4, 5}};
    wald_table *table = wald_table_from_columns(&column, 1, 3, &error);
    cr_assert(table, "%s", error.message);
    const char *page = page_of(
        "chart",
        COUNTED(wald_argument, {"kind", "c"}, {"file", .table = table}, {"count", "flaws"}), NULL);
    cr_assert(strstr(
        page, "wald chart c file.csv --count flaws\n# file.csv stands for a table of 3 rows"));
    wald_free(table);
}

/* The worst case for thinning: noise with gaps, in every series. */
Test(chart, fifty_noisy_series_stay_small) {
    enum { SERIES = 50, POINTS = 20000 };
    Document *doc = document_new(test_job());
    Chart *chart = add_chart(doc, CHART_LINES, "Noise", "x", "y");
    for (size_t i = 0; i < SERIES; i++) {
        double *numbers = NEW(test_job(), double, POINTS);
        for (size_t j = 0; j < POINTS; j++)
            numbers[j] = j % 5 ? sin((double)(j * j + i)) : NAN;
        chart_series(chart,
                     (Series){"Series", put_numbers(aside_object(doc), "y", numbers, POINTS)});
    }
    Text svg = {0};
    cr_assert(append_chart(test_job(), &svg, chart));
    cr_assert(svg.count > 100000 && svg.count < 1000000, "%zu", svg.count);
}
