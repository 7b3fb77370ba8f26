/* The rolled-back tree. A line is a branch, its value, and then what comes next on it. */
#include "commands/decisions/solve.h"

typedef struct Drawing {
    Job *job;
    Document *doc;
    Text lines;
    Chart *chart;
} Drawing;

static const char *show_branch(Document *doc, const wald_tree_node *parent,
                               const wald_tree_node *node) {
    const char *branch = show_choice(doc, node->branch);
    if (parent->kind == WALD_CHANCE_NODE)
        return phrase(doc, "%s (%s)", branch, show_percent(doc, node->probability));
    return branch;
}

static const char *show_node(Document *doc, const wald_tree_node *node) {
    const char *value = show_number(doc, node->value);
    if (node->kind == WALD_END_NODE)
        return value;
    return phrase(doc, "%s  %s %s", value, node->kind == WALD_DECISION_NODE ? "□" : "○",
                  node->name);
}

static size_t draw(Drawing *drawing, const wald_tree_node *node, const char *margin,
                   bool is_on_best_path) {
    static const VertexShape shapes[] = {[WALD_END_NODE] = SHAPE_VALUE,
                                         [WALD_CHANCE_NODE] = SHAPE_CHANCE,
                                         [WALD_DECISION_NODE] = SHAPE_DECISION};
    Document *doc = drawing->doc;
    text_print(drawing->job, &drawing->lines, "%s\n", show_node(doc, node));
    size_t vertex =
        chart_vertex(drawing->chart, shapes[node->kind], node->name, show_number(doc, node->value));
    for (size_t i = 0; i < node->child_count; i++) {
        const wald_tree_node *child = &node->children[i];
        bool is_last = i + 1 == node->child_count;
        bool is_chosen = node->kind == WALD_DECISION_NODE && child->is_chosen;
        bool is_followed = is_on_best_path && (is_chosen || node->kind == WALD_CHANCE_NODE);
        const char *branch = show_branch(doc, node, child);
        text_print(drawing->job, &drawing->lines, "%s%s%s %s: ", margin, is_last ? "└" : "├",
                   is_chosen ? "▶" : "─", branch);
        size_t next =
            draw(drawing, child, phrase(doc, "%s%s  ", margin, is_last ? " " : "│"), is_followed);
        chart_edge(drawing->chart, vertex, next, branch, is_followed);
    }
    return vertex;
}

static void put_node(Node *into, const wald_tree_node *node) {
    put_number(into, "value", node->value);
    if (node->kind == WALD_END_NODE)
        return;
    put_string(into, node->kind == WALD_DECISION_NODE ? "decision" : "chance", node->name);
    Node *branches = put_list(into, "branches");
    for (size_t i = 0; i < node->child_count; i++) {
        const wald_tree_node *child = &node->children[i];
        Node *branch = put_object(branches, NULL);
        put_value(branch, "branch", child->branch);
        if (node->kind == WALD_DECISION_NODE)
            put_bool(branch, "chosen", child->is_chosen);
        else
            put_number(branch, "probability", child->probability);
        put_node(branch, child);
    }
}

void put_tree(Job *job, Document *doc, const wald_tree *tree) {
    put_node(put_object(doc->root, "tree"), &tree->root);

    Drawing drawing = {job, doc, .chart = add_chart(doc, CHART_TREE, "Decision tree", NULL, NULL)};
    chart_make_main(drawing.chart);
    chart_caption(drawing.chart, "Thick lines follow the best strategy.");
    text_print(job, &drawing.lines, "  ");
    draw(&drawing, &tree->root, "  ", true);
    add_text_picture(doc, "The tree (□ decision, ○ chance, ▶ best option)",
                     text_string(&drawing.lines));
}
