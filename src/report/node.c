/* Building a document's tree, and reading it by rows and columns. */
#include "report/node.h"

#include <string.h>

static Node *new_node(Document *doc, NodeKind kind) {
    Node *node = NEW(doc->job, Node, 1);
    if (!document_check(doc, node))
        return NULL;
    node->doc = doc;
    node->kind = kind;
    return node;
}

static Node *put_node(Node *parent, const char *key, NodeKind kind) {
    if (!parent)
        return NULL;
    Document *doc = parent->doc;
    Node *node = new_node(doc, kind);
    if (!node || !document_check(doc, PUSH(doc->job, &parent->members, node)))
        return NULL;
    node->key = parent->kind == NODE_LIST ? NULL : document_copy(doc, key ? key : "");
    return node;
}

Node *aside_list(Document *doc) {
    return new_node(doc, NODE_LIST);
}

Node *aside_object(Document *doc) {
    return new_node(doc, NODE_OBJECT);
}

Node *put_object(Node *parent, const char *key) {
    return put_node(parent, key, NODE_OBJECT);
}

Node *put_alike(Node *list, const Node *object) {
    Node *node = object ? put_object(list, NULL) : NULL;
    if (node) /* With no room to spare, so that it moves if it grows. */
        node->members =
            (Members){object->members.items, object->members.count, object->members.count};
    return node;
}

Node *put_list(Node *parent, const char *key) {
    return put_node(parent, key, NODE_LIST);
}

Node *put_figures(Node *parent, const char *key) {
    return put_node(parent, key, NODE_FIGURES);
}

static void put_cell(Node *parent, const char *key, Cell cell) {
    Node *node = put_node(parent, key, NODE_CELL);
    if (!node)
        return;
    node->cell = cell;
    node->cell.string = document_copy(node->doc, cell.string);
}

static Cell string_cell(const char *string) {
    return (Cell){string ? CELL_STRING : CELL_EMPTY, .string = string};
}

static Cell value_cell(wald_value value) {
    return value.label ? string_cell(value.label) : (Cell){CELL_STATE, value.number};
}

void put_number(Node *parent, const char *key, double number) {
    put_cell(parent, key, (Cell){CELL_NUMBER, number});
}

void put_count(Node *parent, const char *key, uint64_t count) {
    put_cell(parent, key, (Cell){CELL_INTEGER, (double)count});
}

void put_bool(Node *parent, const char *key, bool truth) {
    put_cell(parent, key, (Cell){CELL_BOOL, truth});
}

void put_string(Node *parent, const char *key, const char *string) {
    put_cell(parent, key, string_cell(string));
}

void put_value(Node *parent, const char *key, wald_value value) {
    put_cell(parent, key, value_cell(value));
}

void put_estimate(Node *parent, const char *key, wald_estimate estimate) {
    put_cell(parent, key, (Cell){CELL_ESTIMATE, estimate.value, estimate.se});
}

void put_strings(Node *parent, const char *key, wald_strings strings) {
    Node *list = put_list(parent, key);
    for (size_t i = 0; i < strings.count; i++)
        put_string(list, NULL, strings.items[i]);
}

Node *put_records(Node *parent, const char *key, const void *array, size_t size, size_t count,
                  const Field *fields, size_t field_count) {
    Node *node = put_node(parent, key, NODE_RECORDS);
    Field *copies = node ? COPY(node->doc->job, Field, fields, field_count) : NULL;
    if (!node || !document_check(node->doc, copies))
        return NULL;
    for (size_t i = 0; i < field_count; i++)
        copies[i].key = document_copy(node->doc, fields[i].key);
    node->records = (Records){array, size, count, copies, field_count};
    return node;
}

Node *put_numbers(Node *parent, const char *key, const double *numbers, size_t count) {
    return PUT_RECORDS(parent, key, numbers, count, FIELDS({NULL, 0, FIELD_NUMBER}));
}

void put_stream(Node *parent, const char *key, RowStream stream) {
    Node *node = put_node(parent, key, NODE_STREAM);
    if (!node)
        return;
    node->stream = COPY(node->doc->job, RowStream, &stream, 1);
    document_check(node->doc, node->stream);
    node->doc->main_block = node->doc->blocks.count;
    document_add(node->doc, (Block){BLOCK_CSV_TABLE, .rows = node});
}

size_t row_count(const Node *rows) {
    return has_members(rows)            ? rows->members.count
           : rows->kind == NODE_RECORDS ? rows->records.count
                                        : 0;
}

static const Node *find_member(const Node *object, const char *key) {
    for (size_t i = 0; key && has_members(object) && i < object->members.count; i++) {
        const Node *member = object->members.items[i];
        if (member->key && *member->key == *key && strcmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

ColumnReader column_reader(const Node *rows, ReportColumn column) {
    ColumnReader reader = {rows, column};
    if (rows->kind != NODE_RECORDS || column.style == AS_POSITION)
        return reader;
    for (size_t i = 0; i < rows->records.field_count; i++) {
        const Field *field = &rows->records.fields[i];
        if (!field->key || (column.key && strcmp(field->key, column.key) == 0))
            reader.field = field;
    }
    return reader;
}

Cell record_cell(const Records *records, size_t row, const Field *field) {
    const void *at = record_field(records, row, field);
    switch (field->type) {
    case FIELD_NUMBER: return (Cell){CELL_NUMBER, *(const double *)at};
    case FIELD_ESTIMATE:
        return (Cell){CELL_ESTIMATE, ((const wald_estimate *)at)->value,
                      ((const wald_estimate *)at)->se};
    case FIELD_COUNT: return (Cell){CELL_INTEGER, (double)*(const uint64_t *)at};
    case FIELD_INTEGER: return (Cell){CELL_INTEGER, (double)*(const int64_t *)at};
    case FIELD_BOOL: return (Cell){CELL_BOOL, *(const bool *)at};
    case FIELD_STRING: return string_cell(*(const char *const *)at);
    default: return value_cell(*(const wald_value *)at);
    }
}

Cell column_cell(const ColumnReader *reader, size_t row) {
    const ReportColumn *column = &reader->column;
    if (reader->field)
        return record_cell(&reader->rows->records, row, reader->field);
    if (column->style == AS_POSITION)
        return (Cell){CELL_INTEGER, (double)row + 1};
    if (!has_members(reader->rows))
        return (Cell){CELL_EMPTY};
    const Node *node = reader->rows->members.items[row];
    if (column->style == AS_KEY)
        return string_cell(node->key);
    if (column->within)
        node = find_member(node, column->within);
    if (node && node->kind != NODE_CELL)
        node = find_member(node, column->key);
    if (node && node->kind == NODE_RECORDS && column->position < node->records.count)
        return record_cell(&node->records, column->position, node->records.fields);
    return node && node->kind == NODE_CELL ? node->cell : (Cell){CELL_EMPTY};
}

bool column_states_error(const ColumnReader *reader) {
    if (reader->field && reader->field->type != FIELD_ESTIMATE)
        return false;
    for (size_t row = 0, count = row_count(reader->rows); row < count; row++)
        if (states_error(reader->rows->doc, column_cell(reader, row)))
            return true;
    return false;
}
