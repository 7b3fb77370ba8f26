/* A model's graph for Graphviz, in the usual shapes of an influence diagram. */
#include <string.h>

#include "formats/networks/writers.h"
#include "model/graph.h"

typedef struct Drawing {
    Output out;
    const Model *model;
    bool *is_utility;
    size_t *seen_by; /* One more than the last quantity whose arcs reached this one. */
    Indices parents, pending;
} Drawing;

static bool is_drawn(const Drawing *drawing, size_t index) {
    const Quantity *quantity = model_quantity(drawing->model, index);
    if (index == drawing->model->objective || quantity->is_hidden)
        return drawing->is_utility[index];
    return quantity->is_fixed || !model_is_constant(drawing->model, index);
}

static bool is_utility_table(const Model *model, size_t index) {
    const Quantity *quantity = model_quantity(model, index);
    return quantity->kind == QUANTITY_FORMULA &&
           model_expr(model, quantity->definition)->op == OP_TABLE;
}

/* The objective is drawn unless it only adds up a network's utility nodes. */
static bool find_utilities(Job *job, Drawing *drawing) {
    const Model *model = drawing->model;
    for (size_t i = 0; i < model->quantities.count; i++)
        drawing->is_utility[i] = is_utility_table(model, i);
    if (model->objective == NO_INDEX)
        return true;
    if (!model_parents(job, model, model->objective, &drawing->parents))
        return false;
    for (size_t i = 0; i < drawing->parents.count; i++)
        drawing->is_utility[model->objective] |= !drawing->is_utility[drawing->parents.items[i]];
    return true;
}

/* Graphviz reads entities and backslashes in a label. */
static void emit_label(Output *out, const char *name) {
    Text label = {0};
    for (const char *at = name; *at; at++)
        text_append(out->job, &label, *at == '&' ? "&amp;" : at, *at == '&' ? strlen("&amp;") : 1);
    emit_quoted(out, text_string(&label));
}

static void emit_id(Drawing *drawing, size_t index) {
    emit_quoted(&drawing->out, model_quantity(drawing->model, index)->name);
}

static void draw_node(Drawing *drawing, size_t index, wald_conversion *counts) {
    const Quantity *quantity = model_quantity(drawing->model, index);
    Output *out = &drawing->out;
    bool is_decision = quantity->kind == QUANTITY_DECISION, is_utility = drawing->is_utility[index];
    ++*(is_decision ? &counts->decisions : is_utility ? &counts->utilities : &counts->chance);
    emit(out, "  ");
    emit_id(drawing, index);
    emit(out, is_decision                          ? " [shape=box"
              : is_utility                         ? " [shape=diamond"
              : quantity->kind == QUANTITY_FORMULA ? " [shape=ellipse, peripheries=2"
                                                   : " [shape=ellipse");
    if (strpbrk(quantity->name, "&\\")) {
        emit(out, ", label=");
        emit_label(out, quantity->name);
    }
    emit(out, "];\n");
}

static void draw_arc(Drawing *drawing, size_t from, size_t to, const char *style) {
    emit(&drawing->out, "  ");
    emit_id(drawing, from);
    emit(&drawing->out, " -> ");
    emit_id(drawing, to);
    emit(&drawing->out, style);
    emit(&drawing->out, ";\n");
}

/* Arcs pass through the quantities that are not drawn. */
static bool draw_arcs_into(Job *job, Drawing *drawing, size_t index) {
    bool informs = model_quantity(drawing->model, index)->kind == QUANTITY_DECISION;
    if (!PUSH(job, &drawing->pending, index))
        return false;
    while (drawing->pending.count) {
        size_t at = drawing->pending.items[--drawing->pending.count];
        if (!model_parents(job, drawing->model, at, &drawing->parents))
            return false;
        for (size_t i = 0; i < drawing->parents.count; i++) {
            size_t parent = drawing->parents.items[i];
            if (drawing->seen_by[parent] == index + 1)
                continue;
            drawing->seen_by[parent] = index + 1;
            if (is_drawn(drawing, parent))
                draw_arc(drawing, parent, index, informs ? " [style=dashed]" : "");
            else if (!PUSH(job, &drawing->pending, parent))
                return false;
        }
    }
    return true;
}

const char *dot_write(Job *job, const Model *model, wald_conversion *counts) {
    size_t count = model->quantities.count;
    Drawing drawing = {{job}, model, NEW(job, bool, count), NEW(job, size_t, count)};
    if (!drawing.is_utility || !drawing.seen_by || !find_utilities(job, &drawing))
        return NULL;
    emit(&drawing.out, "digraph {\n  rankdir=LR;\n");
    for (size_t i = 0; i < count; i++)
        if (is_drawn(&drawing, i))
            draw_node(&drawing, i, counts);
    for (size_t i = 0; i < count; i++)
        if (is_drawn(&drawing, i) && !draw_arcs_into(job, &drawing, i))
            return NULL;
    for (size_t i = 0; i < model->correlations.count; i++)
        draw_arc(&drawing, model->correlations.items[i].first, model->correlations.items[i].second,
                 " [dir=both, style=dotted, constraint=false]");
    emit(&drawing.out, "}\n");
    return job_failed(job) ? NULL : drawing.out.text.items;
}

const char *network_dot(Job *job, const Model *model) {
    return dot_write(job, model, &(wald_conversion){0});
}
