/* Where the table is in a file as people save it: its delimiter, its header, and what is not data.
 */
#include <string.h>

#include "base/text.h"
#include "table/delimited.h"
#include "table/totals.h"

enum { SAMPLE_LINES = 64, MOST_TITLES = 200 };

static size_t count_outside_quotes(Cell line, char delimiter) {
    size_t count = 0;
    bool quoted = false;
    for (size_t i = 0; i < line.length; i++) {
        quoted ^= line.text[i] == '"';
        count += !quoted && line.text[i] == delimiter;
    }
    return count;
}

/* The most lines that have one and the same number of this delimiter. */
static size_t agreement(const Cell *lines, size_t count, char delimiter) {
    size_t found[SAMPLE_LINES], most = 0;
    for (size_t i = 0; i < count; i++) {
        found[i] = count_outside_quotes(lines[i], delimiter);
        size_t same = 0;
        for (size_t j = 0; j <= i; j++)
            same += found[j] == found[i];
        if (found[i] > 0 && same > most)
            most = same;
    }
    return most;
}

/* A name over numbers such as 4,1 and 3,8: the commas are decimal ones. */
static bool is_one_column(const Cell *lines, size_t count) {
    size_t first = count;
    while (first > 0 && cell_is_number(lines[first - 1]))
        first--;
    return first < count && (first == 0 || count_outside_quotes(lines[first - 1], ',') == 0);
}

char layout_find_delimiter(Cell text) {
    Cell lines[SAMPLE_LINES];
    size_t count = 0;
    while (text.length > 0 && count < SAMPLE_LINES) {
        lines[count] = cut_at(&text, '\n');
        count += cell_trim(lines[count]).length > 0;
    }
    if (count > 0 && lines[0].length > 4 && memcmp(lines[0].text, "sep=", 4) == 0 &&
        strchr(",;\t|", lines[0].text[4]))
        return lines[0].text[4];
    char best = '\0';
    size_t most = 0;
    for (const char *delimiter = "\t;,"; *delimiter; delimiter++) {
        size_t lines_agreeing = agreement(lines, count, *delimiter);
        if (lines_agreeing > most) {
            most = lines_agreeing;
            best = *delimiter;
        }
    }
    for (size_t i = 0; i < count; i++)
        lines[i] = cell_trim(lines[i]);
    if (best == ',' && is_one_column(lines, count))
        return '\0';
    return best;
}

typedef struct RowShape {
    Cell line;
    size_t fields, filled, numbers;
    size_t indent;           /* The empty cells before the first that is filled. */
    size_t run, run_numbers; /* The cells from that one up to the next that is empty. */
} RowShape;

static RowShape shape_of(Cell line, char delimiter) {
    RowShape shape = {line, count_outside_quotes(line, delimiter) + 1};
    for (size_t i = 0; line.length > 0; i++) {
        Cell cell = cell_trim(cut_at(&line, delimiter));
        bool is_number = cell_is_number(cell);
        shape.filled += cell.length > 0;
        shape.numbers += is_number;
        shape.indent += shape.filled == 0;
        if (cell.length > 0 && i == shape.indent + shape.run) {
            shape.run++;
            shape.run_numbers += is_number;
        }
        if (i >= shape.fields)
            shape.fields = i + 1;
    }
    return shape;
}

/* In a single column, a title is known only by its '#', or by the empty row between it and a name
 * over numbers. */
static size_t header_of_one_column(const RowShape *rows, size_t count, size_t first) {
    size_t data = first;
    while (data < count && rows[data].numbers == 0)
        data++;
    bool titled =
        data < count && data >= first + 3 && rows[data - 1].filled && !rows[data - 2].filled;
    if (titled)
        return data - 1;
    while (first + 1 < data && (!rows[first].filled || rows[first].line.text[0] == '#'))
        first++;
    return first;
}

/* Workings beside a table, beyond an empty column, can make one of its rows the fullest. Its header
 * is then the row of names that tops its numbers. NO_INDEX if this is no such row. */
static size_t header_above(const RowShape *rows, size_t fullest) {
    const RowShape *row = &rows[fullest];
    if (row->run == row->filled || !row->run_numbers)
        return NO_INDEX;
    for (size_t i = fullest; i-- > 0 && rows[i].indent + rows[i].run == row->indent + row->run;)
        if (!rows[i].run_numbers)
            return rows[i].indent <= row->indent + 1 ? i : NO_INDEX;
    return NO_INDEX;
}

/* The first row that is about as full as any. The rows above it are titles if they are at most half
 * as full, if an empty row sets them apart, or if it is all names and the next row has numbers. */
static size_t find_header(const RowShape *rows, size_t count) {
    size_t fullest = 0, first = 0, margin = 0;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].filled > fullest) {
            fullest = rows[i].filled;
            margin = rows[i].indent;
        }
    }
    while (first < count && rows[first].filled == 0)
        first++;
    if (fullest <= 1)
        return header_of_one_column(rows, count, first);
    size_t header = NO_INDEX;
    for (size_t i = first; i < count; i++) {
        const RowShape *row = &rows[i];
        bool empty_corner = row->indent > margin;
        bool has_names = row->numbers < row->filled || empty_corner;
        bool set_apart = i > first && rows[i - 1].filled == 0 && row->numbers == 0;
        if (row->filled == 0)
            continue;
        bool tops_numbers = row->numbers == 0 && i + 1 < count && rows[i + 1].numbers > 0;
        bool is_full = row->filled + empty_corner >= fullest;
        size_t above = is_full ? header_above(rows, i) : NO_INDEX;
        if (above != NO_INDEX)
            return above;
        if (is_full)
            return has_names && (header == NO_INDEX || set_apart || tops_numbers) ? i
                   : header != NO_INDEX                                           ? header
                                                                                  : first;
        if (header == NO_INDEX && 2 * row->filled > fullest && row->line.text[0] != '#')
            header = i;
    }
    return first;
}

static bool read_names(Job *job, Cell line, Sheet *sheet) {
    const char **names = NEW(job, const char *, sheet->width);
    size_t *fields = NEW(job, size_t, sheet->width);
    if (!names || !fields)
        return false;
    for (size_t i = 0; i < sheet->width; i++) {
        Cell cell = cell_trim(cut_at(&line, sheet->delimiter));
        char *name = text_copy(job, cell.text, cell.length);
        if (!name)
            return false;
        reveal(name, cell.length, sheet->delimiter);
        names[i] = name;
        fields[i] = i;
    }
    sheet->names = names;
    sheet->fields = fields;
    sheet->column_count = sheet->width;
    return true;
}

static bool keep_title(Job *job, Cell line, Sheet *sheet) {
    while (line.length > 0 && sheet->titles.count < MOST_TITLES) {
        Cell cell = cell_trim(cut_at(&line, sheet->delimiter));
        if (cell.length == 0)
            continue;
        char *title = text_copy(job, cell.text, cell.length);
        if (title)
            reveal(title, cell.length, sheet->delimiter);
        if (!add_note(job, &sheet->titles, title))
            return false;
    }
    return true;
}

bool layout_read_header(Job *job, Lines *lines, Sheet *sheet) {
    RowShape rows[SAMPLE_LINES];
    size_t count = 0;
    for (Cell rest = {lines->bytes, lines->length}; rest.length > 0 && count < SAMPLE_LINES;
         count++) {
        rows[count] = shape_of(cut_at(&rest, '\n'), sheet->delimiter);
        if (count == 0 && rows[0].line.length > 4 && memcmp(lines->bytes, "sep=", 4) == 0)
            rows[0].filled = 0;
    }
    size_t found = find_header(rows, count);
    if (found == count)
        return fail_in(job, sheet->name, 0, 0, "there is no table: the file is empty");
    for (size_t i = 0; i < found; i++)
        if (rows[i].filled && !keep_title(job, rows[i].line, sheet))
            return false;
    Cell header = rows[found].line;
    bool is_data =
        rows[found].fields == 1 && rows[found].numbers == 1; /* A bare list of numbers. */
    size_t taken = (size_t)(header.text - lines->bytes) + (is_data ? 0 : header.length + 1);
    if (taken > lines->length)
        taken = lines->length;
    if (sheet->width < rows[found].fields)
        sheet->width = rows[found].fields;
    sheet->header_line = is_data ? 0 : found + 1;
    *lines =
        (Lines){lines->bytes + taken, lines->length - taken, found + !is_data, lines->has_hidden};
    return read_names(job, is_data ? (Cell){"", 0} : header, sheet);
}

static bool is_empty_column(const Sheet *sheet, size_t column) {
    if (sheet->names[column][0])
        return false;
    for (size_t row = 0; row < sheet->row_count; row++)
        if (sheet_field_text(sheet, row, sheet->fields[column]).length > 0)
            return false;
    return true;
}

bool layout_tidy(Job *job, Sheet *sheet) {
    const char **names = NEW(job, const char *, sheet->column_count);
    size_t *fields = NEW(job, size_t, sheet->column_count), count = 0;
    if (!names || !fields)
        return false;
    for (size_t column = 0; column < sheet->column_count; column++) {
        if (is_empty_column(sheet, column))
            continue;
        names[count] = sheet->names[column];
        fields[count++] = sheet->fields[column];
    }
    if (count == 0)
        return fail_in(job, sheet->name, 0, 0,
                       "there is no table: the file is empty but for comments");
    sheet->names = names;
    sheet->fields = fields;
    sheet->column_count = count;
    return sheet_find_mark(job, sheet) && totals_leave_out(job, sheet);
}
