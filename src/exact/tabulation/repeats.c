/* The periods of a model mostly repeat each other's tables, over other variables. Each is made
 * once, and found again by its recipe: what is done, to which cells, laid out how. */
#include "exact/tabulation/tabulator.h"

bool is_shared(size_t variables, size_t cells) {
    return variables > 1 && cells > SMALL_TABLE;
}

void recipe_add(Tabulator *t, const void *bytes, size_t length) {
    text_append(t->job, &t->recipe, (const char *)&length, sizeof length);
    if (length > 0)
        text_append(t->job, &t->recipe, bytes, length);
}

/* A table that may be shared never changes, so its address stands for it. */
static void add_table(Tabulator *t, const size_t *scope, size_t count, const void *cells,
                      size_t cell_size) {
    size_t size = (size_t)network_size(t->network, scope, count);
    bool is_address = is_shared(count, size);
    recipe_add(t, (size_t[]){is_address, cell_size}, 2 * sizeof(size_t));
    recipe_add(t, is_address ? (const void *)&cells : cells,
               is_address ? sizeof cells : size * cell_size);
}

/* Down to the join's leaves. A network's table goes by the states of its own parents too. */
static void add_expression(Tabulator *t, const Join *join, ExprId id) {
    const Expr *expr = model_expr(&t->shadow, id);
    size_t parts[] = {expr->op, expr->op == OP_TABLE ? id : expr->which, expr->count,
                      expr->op == OP_QUANTITY ? scope_find(join->slots, join->count, expr->quantity)
                                              : 0};
    recipe_add(t, parts, sizeof parts);
    if (expr->op != OP_QUANTITY) /* Whichever member of the union it has. */
        recipe_add(t, &expr->number, sizeof expr->number);
    for (size_t i = 0; i < expr->count; i++)
        add_expression(t, join, expr->arguments[i]);
}

void recipe_start(Tabulator *t, RecipeKind kind, const Join *join, ExprId id) {
    t->recipe.count = 0;
    recipe_add(t, &kind, sizeof kind);
    if (id)
        add_expression(t, join, id);
    if (!join)
        return;
    const Walk *walk = &join->walk;
    recipe_add(t, walk->extents, walk->free_count * sizeof(size_t));
    recipe_add(t, walk->derived, walk->derived_count * sizeof(size_t));
    recipe_add(t, walk->strides,
               (walk->free_count + walk->derived_count) * walk->width * sizeof(size_t));
    for (size_t i = 0; i + 1 < walk->width; i++) {
        const Potential *input = walk->inputs[i];
        if (input->function)
            add_table(t, input->scope, input->count - 1, input->function, sizeof(uint32_t));
        else
            add_table(t, input->scope, input->count, input->utilities, sizeof(double));
    }
}

void *recipe_result(Tabulator *t, size_t size) {
    if (job_failed(t->job))
        return NULL;
    size_t position = map_get(&t->recipes, t->recipe.items, t->recipe.count);
    if (position != NO_INDEX)
        return t->results.items[position];
    const char *key = COPY(t->job, char, t->recipe.items, t->recipe.count);
    void *result = job_allocate(t->job, 1, size);
    return key && result && map_put(t->job, &t->recipes, key, t->recipe.count, t->results.count) &&
                   PUSH(t->job, &t->results, result)
               ? result
               : NULL;
}

void *table_result(Tabulator *t, RecipeKind kind, const Factor *factor, const void *with,
                   size_t size) {
    if (!is_shared(factor->count, factor->size))
        return job_allocate(t->job, 1, size);
    recipe_start(t, kind, NULL, 0);
    recipe_add(t, (const void *[]){factor->cells, with}, 2 * sizeof(void *));
    return recipe_result(t, size);
}
