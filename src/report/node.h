/* The inside of a document, for the code that renders it. */
#ifndef WALD_REPORT_NODE_H
#define WALD_REPORT_NODE_H

#include "report/chart.h"
#include "report/stream.h"

typedef enum CellKind {
    CELL_EMPTY,
    CELL_BOOL,
    CELL_INTEGER,
    CELL_NUMBER,
    CELL_ESTIMATE,
    CELL_STATE, /* A number that names an option or a state, so text keeps its digits. */
    CELL_STRING
} CellKind;

typedef struct Cell {
    CellKind kind;
    double number, se;
    const char *string;
} Cell;

/* An array of structs or, if its one field has no key, of bare figures. */
typedef struct Records {
    const char *array;
    size_t size, count;
    const Field *fields;
    size_t field_count;
} Records;

typedef enum NodeKind {
    NODE_CELL,
    NODE_OBJECT,
    NODE_FIGURES,
    NODE_LIST,
    NODE_RECORDS,
    NODE_STREAM
} NodeKind;

typedef LIST(Node *) Members;

struct Node {
    Document *doc;
    const char *key;
    NodeKind kind;
    union {
        Cell cell;
        Members members;
        Records records;
        const RowStream *stream;
    };
};

typedef enum BlockKind {
    BLOCK_PARAGRAPH,
    BLOCK_HEADING,
    BLOCK_VERBATIM,
    BLOCK_TABLE,
    BLOCK_WHOLE_TABLE,
    BLOCK_CSV_TABLE,
    BLOCK_CHART,
    BLOCK_LATER_CHARTS
} BlockKind;

struct Block {
    BlockKind kind;
    const char *text;
    const Node *rows;
    const ReportColumn *columns;
    size_t column_count;
    const Chart *chart;
    DescribeCharts *describe;
    const void *context;
    bool is_text_only;
};

/* These remember a failure in the document. */
void document_add(Document *doc, Block block);
const char *document_copy(Document *doc, const char *string); /* NULL for NULL. */
bool document_check(Document *doc, bool succeeded);

static inline bool has_members(const Node *node) {
    return node->kind == NODE_OBJECT || node->kind == NODE_FIGURES || node->kind == NODE_LIST;
}

static inline const void *record_field(const Records *records, size_t row, const Field *field) {
    return records->array + row * records->size + field->offset;
}

Cell record_cell(const Records *records, size_t row, const Field *field);
size_t row_count(const Node *rows);

/* Whether `K_se` stands beside a figure. */
static inline bool states_error(const Document *doc, Cell cell) {
    return cell.kind == CELL_ESTIMATE && (cell.se != 0 || doc->method > WALD_EXACT);
}

/* What stands there. */
static inline Cell error_cell(Cell cell) {
    return (Cell){cell.kind == CELL_EMPTY || cell.kind == CELL_STRING ? CELL_EMPTY : CELL_NUMBER,
                  cell.se};
}

/* Reads one column of some rows. */
typedef struct ColumnReader {
    const Node *rows;
    ReportColumn column;
    const Field *field; /* If the rows are records. */
} ColumnReader;

ColumnReader column_reader(const Node *rows, ReportColumn column);
Cell column_cell(const ColumnReader *reader, size_t row);

/* Whether any cell states its error, so that all do. */
bool column_states_error(const ColumnReader *reader);

#endif
