/* The posterior as something to sample: unknowns on unbounded scales, and the terms of their log
 * density. A particle holds one coordinate for each unknown, and these are the programs' inputs. */
#ifndef WALD_SIMULATION_POSTERIOR_TARGET_H
#define WALD_SIMULATION_POSTERIOR_TARGET_H

#include "simulation/posterior/density.h"

enum {
    MOST_UNKNOWNS = 4096,
    MOST_PICKS = 32, /* A mixture may look up its label for each parameter of each component. */
    MOST_BAND = 4,
    MOST_TOGETHER = 64, /* A joint move costs the square of this, */
    MOST_AT_TOP = 256   /* and a step of the search for peaks the cube of this. */
};

/* A set of unknowns, as Target.words words of bits. */
typedef uint64_t *Set;

typedef enum Coordinate {
    COORDINATE_REAL,  /* The value, its log or logit within its limits, or its normal score. */
    COORDINATE_COUNT, /* The value. */
    COORDINATE_STATE  /* The position among its states. */
} Coordinate;

/* How an unknown is drawn from its prior, and so what its `start` program gives. */
typedef enum Start {
    START_DRAWN,  /* The coordinate itself. */
    START_NORMAL, /* Its mean and sd. */
    START_GAMMA,  /* The shape, and the log of the rate. */
    START_BETA    /* a and b. */
} Start;

typedef struct Unknown {
    size_t quantity;
    Coordinate coordinate;
    size_t state_count;
    Start how;
    size_t start; /* In Target.programs. */
    size_t frame; /* Likewise the coordinate's location and scale, if it has them; or NO_INDEX. */
    size_t scale; /* The frame as its own single move computes it. */
    Node frame_nodes[2];
    Set parents; /* What its law depends on. */
    Node prior;
    bool is_positive, is_local;
    bool may_be_spread; /* It is at the top, and may say how much the groups differ. */
} Unknown;

/* The violation is 0 where every observed condition holds, and grows as they are missed by more. */
typedef enum Role { ROLE_PRIOR, ROLE_VIOLATION, ROLE_LIKELIHOOD, ROLE_COUNT } Role;

typedef struct Term {
    Role role;
    Node node;
    Set on;
} Term;

/* An OP_GATHER, with what each of its arguments depends on. */
typedef struct Gather {
    const double *cells;
    size_t count;
    Set *on;
    ExprId id;
} Gather;

/* A group of a plate's rows that one evaluation serves. */
typedef struct Group {
    size_t row;
    double size;
    size_t stage; /* When it joins the likelihood. */
} Group;

typedef LIST(Group) Groups;

/* Rows of a plate that have one formula for their log likelihood. */
typedef struct Batch {
    Node node;
    size_t program, local_program; /* The second reads Target.shared. */
    size_t picked_program; /* This also reads the values of its widest gathers, after those. */
    size_t pick_count;
    size_t rows;
    Groups groups; /* In order of stage. */
    Set on;        /* What every row depends on. */
    LIST(Gather) gathers;
} Batch;

/* The terms that depend on some of the unknowns. */
typedef struct Score {
    Node sums[ROLE_COUNT];
    size_t program;   /* Gives the sums. */
    bool is_local;    /* Its programs read Target.shared. */
    bool sums_labels; /* It has only its costs; see locals_score. */
    Groups *groups;   /* For each batch. */
    size_t *picks;    /* For each batch, the first output that is a pick for all its rows; or 0. */
    double *costs;    /* At each stage, in terms and groups. */
} Score;

typedef enum MoveKind {
    MOVE_FITTED, /* All together, by a proposal shaped like the population. */
    MOVE_LEAP,   /* All together, by the difference of two other particles: from peak to peak. */
    MOVE_SINGLE, /* One unknown, */
    MOVE_CARRY   /* or one and with it those that it gives a location or a scale. */
} MoveKind;

typedef struct Move {
    MoveKind kind;
    Indices moved; /* Rising. */
    Score *score;
} Move;

/* A group's own unknown, or two, which share no term with another group's. */
typedef struct Local {
    size_t unknown, partner; /* The second may be NO_INDEX. */
    const Score *score;
    double cost;
} Local;

typedef struct Target {
    Builder builder;
    LIST(Unknown) unknowns;
    size_t words;
    Set *depends; /* For each quantity; NULL if its value is given, or the evidence ignores it. */
    LIST(Term) terms;
    LIST(Batch) batches;
    /* Stage 0 brings in the conditions, stage 1 the likelihood, and later ones more of its rows. */
    size_t stage_count;
    LIST(const Program *) programs;
    size_t values;  /* The program that gives each unknown's value. */
    Score *joint;   /* Of every term. */
    Score *whole;   /* What is tempered: the same, or with the labels summed out. */
    NodeSet shared; /* Further inputs after the coordinates; see sharing.c. */
    size_t shared_program;
    LIST(Local) locals;
    bool has_pairs;
    size_t band;      /* If not 0, locals up to this far apart do share terms; see banded.h. */
    bool has_labels;  /* They have states, as the rows of a mixture do, and no move changes them. */
    Move top;         /* Of all the other unknowns. */
    size_t top_prior; /* The program for their log prior. */
    bool can_be_fitted;    /* They are few, */
    bool can_be_climbed;   /* and also continuous and independent under the prior. */
    bool is_regression;    /* Moreover it is a generalized linear model, mixed or not. */
    bool is_linear_series; /* Or a band that would be one, but for Student t states or rows. */
    LIST(Move) moves;      /* Any MOVE_FITTED comes last. */
} Target;

Target *target_new(Job *job, const Model *model);

/* The steps of target_new, in order, and what they share. Check job_failed after the helpers. */
bool target_add_unknowns(Target *target);
bool target_add_evidence(Target *target);
bool target_add_moves(Target *target);
bool target_share(Target *target, const bool *is_central);
bool target_find_top(Target *target);
bool target_is_regression(Target *target, bool allows_t);

/* The terms that depend on these unknowns; all of them for NULL. */
Score *score_new(Target *target, Set moved);

/* Makes a score read Target.shared. None of its own unknowns may be among those shared. */
bool score_localize(Target *target, Score *score);

Set set_new(Target *target);
void set_join(const Target *target, Set to, const uint64_t *from);
bool sets_meet(const Target *target, const uint64_t *first, const uint64_t *second);
Set set_of_expression(Target *target, ExprId id);

static inline bool set_has(const uint64_t *set, size_t unknown) {
    return set[unknown / 64] >> (unknown % 64) & 1;
}

static inline void set_add(Set set, size_t unknown) {
    if (set)
        set[unknown / 64] |= UINT64_C(1) << (unknown % 64);
}

bool target_add_term(Target *target, Role role, Node node, Set on);

/* Its index in Target.programs. The given nodes are inputs after the coordinates. */
size_t target_add_program_given(Target *target, const NodeSet *given, const Node *outputs,
                                size_t count);

static inline size_t target_add_program(Target *target, const Node *outputs, size_t count) {
    return target_add_program_given(target, &(NodeSet){0}, outputs, count);
}

#endif
