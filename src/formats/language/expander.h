/* What the files that expand a model's text share.
 *
 * Each element (`x`, or `share[3,sick]`) is expanded when it is first needed, after what it needs
 * in turn, so quantities reach the model in an order fit for evaluation whatever the order of the
 * text. A function here may also fail without an error: the chain of needs has grown too deep for
 * the stack, and require_element will finish its far end first and then call again. So nothing is
 * changed until all of a statement's expressions have been expanded. */
#ifndef WALD_FORMATS_LANGUAGE_EXPANDER_H
#define WALD_FORMATS_LANGUAGE_EXPANDER_H

#include "base/text.h"
#include "formats/language/expand.h"
#include "model/build.h"
#include "model/evaluate.h"

typedef enum Progress { NOT_BEGUN, UNDER_WAY, FINISHED } Progress;

typedef struct Symbol Symbol;
typedef struct Element Element;
typedef LIST(Symbol *) Symbols;
typedef LIST(Element *) Elements;
typedef LIST(ExprId) ExprIds;

/* An index's value for the time being. The innermost binding of an index counts. */
typedef struct Binding {
    Symbol *index;
    size_t position; /* EVERY_ROW while a plate is expanded for all its rows at once. */
    const struct Binding *outer;
} Binding;

#define EVERY_ROW NO_INDEX

/* A statement that defines a name, and the indices that it stands for. */
typedef struct Definition {
    const Statement *statement;
    Symbols indices;
    Element *elements;
    size_t element_count;
} Definition;

struct Element {
    Symbol *symbol;
    const Definition *definition;
    const double *subscripts;
    size_t ordinal; /* Which combination of the definition's indices it is. */
    Progress progress;
    size_t quantity;
    ExprId share;      /* Of a Dirichlet draw, once that has been made. */
    Element *previous; /* The decision made before this one. */
};

/* A sheet that the model names, of the workbook with these bytes. */
typedef struct NamedSheet {
    const char *bytes, *name;
    const Sheet *table;
} NamedSheet;

/* A column of a data file: numbers or label codes, and NaN where a cell is empty. */
typedef struct Column {
    const Sheet *sheet;
    size_t column;
    const double *cells;
    size_t first_text; /* The first row that is not a number, or NO_INDEX. */
    Values checked;    /* Labels that have been compared with it. */
} Column;

/* An expression, with what the text says of it that folding may have erased. */
typedef struct Term {
    ExprId id; /* 0 on failure. */
    ValueType type;
    const Column *column; /* If it is a cell of one. */
} Term;

/* An index, a quantity or a family. */
struct Symbol {
    const char *name;
    Place place;
    bool is_index;
    Progress progress; /* In listing its values or elements. */
    LIST(Definition) definitions;
    size_t mentions; /* In expressions, and in the scenario. */
    bool in_scenario;

    size_t count; /* An index's values are `values`, or if that is NULL count up from `first`. */
    const double *values;
    double first;
    const Sheet *sheet; /* Of `rows`. */

    size_t arity;
    Elements elements;
    Map element_at;   /* From subscripts. */
    bool is_in_plate; /* Its elements become quantities only if something else needs them. */
    bool is_plate;    /* Its observations have become plates. */
    bool is_inlining;
    Term inlined; /* Its formula for all the rows of the plate in hand. */
    const size_t *inlined_for;
};

/* A constant's new value, from --set or --do. */
typedef struct Override {
    const char *name;
    const char *value;
    Place place; /* Of the value, in the text NAME=VALUE. */
    bool is_intervention, is_used;
} Override;

typedef struct Expander {
    Job *job;
    Model *model;
    ModelText *text;
    Symbols symbols;
    Map symbol_at;
    LIST(Override) overrides;
    LIST(Column *) columns;
    Map column_at; /* From a sheet and a name. */
    LIST(NamedSheet) sheets;
    bool takes_bare_labels; /* As subscripts, which options may have and a model may not. */

    Elements needs; /* The chain of elements under way. */
    size_t depth;
    size_t steps;
    double fewest_steps; /* That the statements will take in all. */
    size_t quantities_foreseen;
    size_t costed, cost; /* The expressions that check_growth has seen, and their bytes. */
    bool is_sized;       /* check_text_size has passed the statements. */
    const Binding *scope;
    ValueMemo condition_values, case_values;
    LIST(const struct Keys *) keys; /* Of the cases on constants, */
    Map keys_at;                    /* and from their nodes to those. */
    Values outcome;                 /* For model_make_lookup. */
    Indices *named; /* Gathers the quantities that the definition in hand names; or NULL. */
    Indices rows;   /* Of the plate in hand. */

    /* The first operation on constants that was not a number, in the element in hand. */
    const char *fault;
    Place fault_place;

    Map correlated;    /* The pairs so far. */
    Indices with_data; /* The quantities that have `data`. */
    ExprIds views;     /* For each quantity, how the decisions so far see it; 0 if they do not. */
} Expander;

#define NO_TERM ((Term){0})
#define refuse_term(expander, ...) (job_record_at((expander)->job, __VA_ARGS__), NO_TERM)

static inline const Expr *term_expr(const Expander *expander, Term term) {
    return model_expr(expander->model, term.id);
}

static inline ExprId number_expr(Expander *expander, double value) {
    return expr_number(expander->job, expander->model, value);
}

static inline ExprId binary_expr(Expander *expander, Op op, ExprId a, ExprId b) {
    return expr_binary(expander->job, expander->model, op, a, b);
}

static inline ExprId if_expr(Expander *expander, ExprId condition, ExprId then, ExprId otherwise) {
    return expr_if(expander->job, expander->model, condition, then, otherwise);
}

static inline const char *show(const Expander *expander, double value) {
    return model_show(expander->job, expander->model, value);
}

/* symbols.c */
Symbol *find_symbol(const Expander *expander, const char *name);
bool declare_symbols(Expander *expander);
/* Refuses unknown names, also in branches that will not be taken, and counts mentions. */
bool resolve_names(Expander *expander, const Node *node);
/* Appends the indices that a node uses and no `for` in it binds. */
bool collect_indices(Expander *expander, const Node *node, Symbols *indices);
/* Those for each of whose values a statement stands once. */
bool collect_statement_indices(Expander *expander, const Statement *statement, Symbols *indices);

/* indices.c */
bool list_index(Expander *expander, Symbol *index);
double index_value(const Symbol *index, size_t position);
const Binding *find_binding(const Expander *expander, const Symbol *index);
/* The values of `{a, b}` or `0..5`, which are distinct. */
bool expand_set(Expander *expander, const Node *set, bool as_options, Values *values);

/* Judged from the text alone, and true once `budget` nodes have shown nothing uncertain. */
bool is_constant_text(const Expander *expander, const Node *node, size_t *budget);
bool refuse_as_too_large(Expander *expander, Place place, const char *what, double count,
                         int limit);

/* Every combination of some indices' values, the last index fastest. */
typedef struct Loop {
    size_t count;
    size_t index_count;
    Binding *bindings;
    const Binding *outer;
} Loop;

bool loop_over(Expander *expander, const Symbols *indices, Place place, Loop *loop);
bool loop_after_for(Expander *expander, const Node *call, Loop *loop);
/* Makes combination `ordinal` the scope, until loop_leave. */
void loop_enter(Expander *expander, Loop *loop, size_t ordinal);
bool loop_leave(Expander *expander, const Loop *loop, bool outcome);

/* size.c */
bool has_branches(const Node *node); /* An `if` or a `case`. */
/* Refuses a text that would expand past the limits, or else makes room for its quantities. */
bool check_text_size(Expander *expander);
/* Refuses an expansion that is on its way to leaving no room for an answer. */
bool check_growth(Expander *expander);
bool check_reduction_size(Expander *expander, const Node *call, const Loop *loop);

/* elements.c */
bool list_elements(Expander *expander, Symbol *symbol);
const char *element_name(Expander *expander, const Symbol *symbol, const double *subscripts);
Element *element_at(Expander *expander, Symbol *symbol, const double *subscripts, Place place);
bool check_arity(Expander *expander, const Symbol *symbol, const Node *reference);
Element *element_named(Expander *expander, const Node *reference);
bool require_element(Expander *expander, Element *element, Place place);
/* The quantity that a reference with constant subscripts names, or NO_INDEX. */
size_t expand_quantity(Expander *expander, const Node *reference);

/* definitions.c */
bool define_element(Expander *expander, Element *element);
bool add_element(Expander *expander, Element *element, Quantity draft);
bool refuse_too_many_quantities(Expander *expander, Place place);
/* The part of a list, nested or not, that the target's indices pick in this scope. */
const Node *pick_from_list(Expander *expander, const Node *target, const Node *value);
/* What `target = value` gives in this scope, where the value may be a list or a whole column. */
Term expand_formula(Expander *expander, const Node *target, const Node *value);

/* terms.c */
Term expand_term(Expander *expander, const Node *node);
Term expand_law(Expander *expander, const Node *node); /* Or a certainty. */
Term term_of_quantity(Expander *expander, size_t quantity);
Term as_number(Expander *expander, Term term, Place place);
ExprId expand_numeric(Expander *expander, const Node *node);
ExprId expand_condition(Expander *expander, const Node *node);
/* `what` names the thing that must be constant: "a subscript". */
bool expand_constant(Expander *expander, const Node *node, const char *what, double *value);
/* expr_make, noting a fault. */
ExprId apply(Expander *expander, Expr shape, Place place);
/* Refuses a constant that a faulty operation made NaN. `name` may be NULL. */
bool check_fault(Expander *expander, ExprId id, const char *name);

/* branches.c */
/* For a message about a value that is not among these: the nearest label, or the first few. */
const char *values_hint(Expander *expander, const char *typed, const double *values, size_t count);
Term expand_if(Expander *expander, const Node *node, bool allows_law);
Term expand_case(Expander *expander, const Node *node, bool allows_law);
Term expand_equality(Expander *expander, const Node *node);
double key_value(Expander *expander, const Node *key);

/* calls.c */
Term expand_call(Expander *expander, const Node *call);
/* Puts each argument at its position or name, and leaves the rest NULL. */
bool match_arguments(Expander *expander, const Node *call, const char *const *names, size_t count,
                     const Node **matched);

bool require_argument(Expander *expander, const Node *call, const char *name, const Node *given);

/* laws.c */
bool is_law_node(const Node *node);
Term expand_distribution_node(Expander *expander, const Node *node);

/* dirichlet.c */
bool is_dirichlet(const Node *node);
ExprId expand_share(Expander *expander, Element *element, const Node *call);

/* decisions.c */
bool order_decisions(Expander *expander, Elements *decisions);
bool define_decision(Expander *expander, Element *element);

/* columns.c */
size_t count_before_sheet(const Node *call); /* Its items, but for a last sheet = "name". */
const Sheet *read_data_file(Expander *expander, const Node *call);
bool is_whole_column(const Node *node); /* column("file", "name") */
const Column *expand_whole_column(Expander *expander, const Node *call);
Term expand_cell(Expander *expander, const Node *call); /* column(i, "name") */
Term term_of_cell(Expander *expander, const Column *column, size_t row);
bool check_cell(Expander *expander, const Column *column, size_t row);
bool refuse_text_column(Expander *expander, const Column *column);

/* rows.c: expressions that stand for all the rows of a plate at once. */
ExprId rows_expr(Expander *expander, const double *cells);
/* Fails with WALD_UNSUPPORTED, upon which each row becomes an ordinary quantity instead. */
ExprId refuse_plate(Expander *expander);
/* The value in each row. An expression that names a quantity has none: see refuse_plate. */
const double *row_values(Expander *expander, ExprId id);
ExprId precompute_rows(Expander *expander, ExprId id);
/* The index of a reference such as x[i], or NULL. */
const Symbol *lone_index(const Expander *expander, const Node *reference);
/* The one statement, alike for every value of `index`, that defines a family; or NULL. */
const Statement *statement_for_every(const Expander *expander, const Symbol *symbol,
                                     const Symbol *index);
Term expand_index_rows(Expander *expander, const Symbol *index);
Term expand_reference_rows(Expander *expander, const Node *reference, Symbol *symbol);

/* plates.c */
bool expand_plates(Expander *expander);
bool is_observed_by_plate(const Expander *expander, const Statement *observation);

/* data.c */
bool expand_data(Expander *expander, const Statement *statement);
bool check_data_ancestors(Expander *expander);

/* scenario.c */
bool read_scenario(Expander *expander, const wald_scenario *scenario, wald_strings questions);
/* The term that replaces an element's own, which is returned if there is no override. */
Term apply_override(Expander *expander, const Element *element, const char *name, Term own);
bool add_movers(Expander *expander); /* See source_loosen. */
void note_assumed_values(Expander *expander);
Model *apply_scenario(Expander *expander, const wald_scenario *scenario, wald_strings questions);

#endif
