#include "commands/serve/outline.h"

#include <math.h>

#include "formats/source.h"
#include "model/build.h"
#include "model/evaluate.h"
#include "model/outline.h"
#include "report/graph/layout.h"

enum { MOST_NODES = 2000, MOST_CONSTANTS = 2000, LONGEST_FAMILY = 24 };
enum { MOST_NUMERIC_STATES = 12, MOST_STATES = 500 };

/* In pixels; web/graph.css fills what these leave. A longer list of states scrolls in its card. */
enum { CARD_WIDTH = 204, TITLE_HEIGHT = 35, ROW_HEIGHT = 22, SUMMARY_ROWS = 3, MOST_ROWS = 12 };

static bool is_step(const Model *model, size_t index) {
    const Quantity *quantity = model_quantity(model, index);
    return quantity->family && quantity->kind == QUANTITY_FORMULA && !quantity->is_drawn &&
           !quantity->is_hidden && !model_is_constant(model, index);
}

/* A long family of formulas, such as a cohort's shares by year, would bury the inputs and results.
 * This copy hides them, so that arcs pass through. `names`, if not NULL, gets the list. */
static const Model *hide_long_families(Job *job, const Model *model, Node *names) {
    Model *shown = model_copy(job, model);
    size_t *sizes = NEW(job, size_t, model->quantities.count); /* At each one's first element. */
    Map firsts = {0};
    for (size_t i = 0; !job_failed(job) && i < model->quantities.count; i++) {
        const char *family = model_quantity(model, i)->family;
        if (!is_step(model, i) ||
            (map_get_name(&firsts, family) == NO_INDEX && !map_put_name(job, &firsts, family, i)))
            continue;
        if (sizes[map_get_name(&firsts, family)]++ == LONGEST_FAMILY)
            put_string(names, NULL, family);
    }
    for (size_t i = 0; !job_failed(job) && i < model->quantities.count; i++) {
        Quantity *quantity = &shown->quantities.items[i];
        if (is_step(model, i) && sizes[map_get_name(&firsts, quantity->family)] > LONGEST_FAMILY)
            quantity->is_hidden = true;
    }
    return job_failed(job) ? NULL : shown;
}

static bool find_diagram(Job *job, const Model *model, Node *hidden, wald_diagram *diagram) {
    const Model *shown = hide_long_families(job, model, hidden);
    return shown && model_outline(job, shown, diagram) &&
           (diagram->count <= MOST_NODES ||
            fail(job, WALD_TOO_LARGE,
                 "the page shows at most %d quantities, and this model has %zu; `wald query` and "
                 "`wald solve` have no such limit",
                 MOST_NODES, diagram->count));
}

bool outline_fits(Job *job, const wald_model *handle) {
    return find_diagram(job, source_model(handle), NULL, &(wald_diagram){0});
}

wald_strings outline_names(Job *job, const wald_model *handle) {
    const Model *model = hide_long_families(job, source_expansion(handle), NULL);
    Indices varying = {0};
    const char **names =
        model && model_varying(job, model, &varying) ? NEW(job, const char *, varying.count) : NULL;
    for (size_t i = 0; names && i < varying.count; i++)
        names[i] = model_quantity(model, varying.items[i])->name;
    return (wald_strings){names ? varying.count : 0, names};
}

/* Empty for a number that is better shown by its mean and interval. */
static Values list_states(Job *job, const Model *model, const wald_diagram_node *node) {
    Values states = {0};
    size_t index = node->role == WALD_UTILITY ? NO_INDEX : model_find(model, node->name);
    if (index == NO_INDEX)
        return states;
    bool has_labels = model_quantity(model, index)->type == TYPE_LABEL;
    size_t most = has_labels || node->role == WALD_DECISION ? MOST_STATES : MOST_NUMERIC_STATES;
    bool is_listed = model_quantity_values(job, model, index, most, &states);
    return is_listed && (has_labels || states.count <= most) ? states : (Values){0};
}

static void put_node(Job *job, const Model *model, const wald_diagram_node *node, Node *into) {
    static const char *const roles[] = {[WALD_CHANCE] = "chance",
                                        [WALD_DECISION] = "decision",
                                        [WALD_UTILITY] = "utility",
                                        [WALD_FORMULA] = "formula"};
    size_t index = model_find(model, node->name);
    const Quantity *quantity = index == NO_INDEX ? NULL : model_quantity(model, index);
    put_string(into, "name", node->name);
    put_string(into, "role", roles[node->role]);
    put_bool(into, "is_objective", node->role == WALD_UTILITY && !quantity);
    put_bool(into, "is_condition", quantity && quantity->type == TYPE_CONDITION);
    put_bool(into, "is_fixed", quantity && quantity->is_fixed);
    put_bool(into, "is_guarded",
             quantity && quantity->decision.allowed && quantity->decision.skipped &&
                 !quantity->decision.offers_none);
    Values values = list_states(job, model, node);
    Node *states = put_list(into, "states");
    for (size_t i = 0; i < values.count; i++)
        put_value(states, NULL, model_export(job, model, values.items[i]));
}

static bool put_constants(Job *job, const Model *model, Node *root) {
    Indices listed = {0};
    Node *constants = put_list(root, "constants");
    if (!model_listed(job, model, &listed))
        return false;
    size_t count = 0;
    for (int is_element = 0; is_element <= 1; is_element++) {
        for (size_t i = 0; i < listed.count && count < MOST_CONSTANTS; i++) {
            const Quantity *quantity = model_quantity(model, listed.items[i]);
            double value;
            if ((quantity->family != NULL) != is_element || quantity->type != TYPE_NUMBER ||
                quantity->is_fixed || quantity->is_drawn ||
                !model_constant(model, quantity->definition, &value) || !isfinite(value))
                continue;
            Node *constant = put_object(constants, NULL);
            put_string(constant, "name", quantity->name);
            put_number(constant, "value", value);
            count++;
        }
    }
    return true;
}

bool put_outline(Job *job, const wald_model *handle, Node *root) {
    const Model *model = source_model(handle);
    wald_diagram diagram;
    if (!find_diagram(job, model, put_list(root, "left_out"), &diagram))
        return false;
    put_string(root, "name", model->name);
    put_bool(root, "has_objective", model->objective != NO_INDEX);
    Node *nodes = put_list(root, "nodes");
    for (size_t i = 0; i < diagram.count; i++)
        put_node(job, model, &diagram.nodes[i], put_object(nodes, NULL));
    return put_constants(job, model, root) && !job_failed(job);
}

static bool describe_graph(Job *job, const Model *model, const wald_diagram *diagram,
                           GraphLayout *graph) {
    LIST(GraphArrow) arrows = {0};
    GraphBox *boxes = NEW(job, GraphBox, diagram->count);
    for (size_t i = 0; boxes && i < diagram->count; i++) {
        const wald_diagram_node *node = &diagram->nodes[i];
        double rows = fmin((double)list_states(job, model, node).count, MOST_ROWS);
        boxes[i] =
            (GraphBox){CARD_WIDTH, TITLE_HEIGHT + ROW_HEIGHT * (rows > 0 ? rows : SUMMARY_ROWS)};
        for (size_t j = 0; j < node->parent_count; j++)
            if (!PUSH(job, &arrows, (GraphArrow){node->parents[j], i}))
                return false;
    }
    *graph = (GraphLayout){diagram->count, arrows.count, boxes, arrows.items};
    return !job_failed(job);
}

static void put_graph(const GraphLayout *graph, Node *root) {
    put_number(root, "width", graph->width);
    put_number(root, "height", graph->height);
    PUT_RECORDS(root, "boxes", graph->boxes, graph->box_count,
                FIELDS(FIELD_AS("x", GraphBox, center.x), FIELD_AS("y", GraphBox, center.y),
                       FIELD(GraphBox, width), FIELD(GraphBox, height)));
    Node *arrows = put_list(root, "arrows");
    for (size_t i = 0; i < graph->arrow_count; i++) {
        const GraphArrow *arrow = &graph->arrows[i];
        Node *into = put_object(arrows, NULL);
        put_count(into, "from", arrow->from);
        put_count(into, "to", arrow->to);
        PUT_RECORDS(into, "path", arrow->path.items, arrow->path.count,
                    FIELDS(FIELD(Spot, x), FIELD(Spot, y)));
    }
}

bool put_layout(Job *job, const wald_model *handle, Node *root) {
    const Model *model = source_model(handle);
    wald_diagram diagram;
    GraphLayout graph;
    if (!find_diagram(job, model, NULL, &diagram) ||
        !describe_graph(job, model, &diagram, &graph) || !graph_layout(job, &graph))
        return false;
    put_graph(&graph, root);
    return true;
}
