#include "table/workbook.h"

#include <errno.h>
#include <expat.h>
#include <minizip/unzip.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "table/cell.h"
#include "table/dates.h"

enum { MOST_ROWS = 1048576, MOST_COLUMNS = 16384, FREE_EXPANSION = 16 << 20, READ_SIZE = 1 << 16 };

typedef struct Workbook Workbook;

/* What to do with the elements of one part of the archive. */
typedef struct PartReader {
    void (*open)(Workbook *book, const char *element, const char **attributes);
    void (*close)(Workbook *book, const char *element);
} PartReader;

struct Workbook {
    Job *job;
    const SourceText *file;
    size_t position, budget;
    unzFile archive;
    const PartReader *reader;

    const char *wanted, *sheet_name, *sheet_id, *sheet_part, *strings_part, *styles_part;
    Text sheet_names;
    LIST(const char *) strings;

    Map own_formats;        /* From a format's number, as text, to whether it is a date's. */
    LIST(bool) date_styles; /* The same for each style of cell. */
    bool in_cell_styles, dates_from_1904;
    bool is_uncalculated; /* Its writer left the formulas for a spreadsheet to work out. */

    Text value; /* Of the cell or shared string being read. */
    bool collecting, in_phonetics, has_formula, is_date;
    char type;
    size_t row, column, written, widest; /* Columns count from 1. */
    Text *text;
};

static void *open_bytes(void *book, const char *name, int mode) {
    (void)name, (void)mode;
    return book;
}

static uLong read_bytes(void *opaque, void *stream, void *to, uLong size) {
    (void)opaque;
    Workbook *book = stream;
    size_t left = book->file->length - book->position, count = MIN(size, left);
    memcpy(to, book->file->bytes + book->position, count);
    book->position += count;
    return count;
}

static long tell_bytes(void *opaque, void *stream) {
    (void)opaque;
    return (long)((Workbook *)stream)->position;
}

static long seek_bytes(void *opaque, void *stream, uLong offset, int origin) {
    (void)opaque;
    Workbook *book = stream;
    size_t from = origin == ZLIB_FILEFUNC_SEEK_CUR   ? book->position
                  : origin == ZLIB_FILEFUNC_SEEK_END ? book->file->length
                                                     : 0;
    if (offset > book->file->length - from)
        return -1;
    book->position = from + offset;
    return 0;
}

static int no_error(void *opaque, void *stream) {
    (void)opaque, (void)stream;
    return 0;
}

static bool refuse_damaged(Workbook *book) {
    if (errno == ENOMEM) /* minizip gives no cause of its own. */
        return fail(book->job, WALD_NO_MEMORY, "out of memory");
    return fail_in(book->job, book->file->name, 0, 0,
                   "this is not an xlsx workbook, or it is damaged; save it again as xlsx or CSV");
}

static bool spend(Workbook *book, size_t bytes) {
    if (bytes > book->budget)
        return fail(book->job, WALD_TOO_LARGE,
                    "'%s' unpacks to more than %d times its size; save the sheet as CSV",
                    book->file->name, MOST_EXPANSION);
    book->budget -= bytes;
    return true;
}

static bool is_named(const char *qualified, const char *name) {
    const char *colon = strchr(qualified, ':');
    return strcmp(colon ? colon + 1 : qualified, name) == 0;
}

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (is_named(attributes[0], name))
            return attributes[1];
    return "";
}

static bool is_set(const char **attributes, const char *name) {
    char flag = *attribute(attributes, name);
    return flag == '1' || flag == 't';
}

static void on_open(void *context, const char *element, const char **attributes) {
    Workbook *book = context;
    book->in_phonetics |= is_named(element, "rPh");
    book->collecting = !book->in_phonetics && (is_named(element, "t") || is_named(element, "v"));
    if (book->reader->open && !job_failed(book->job))
        book->reader->open(book, element, attributes);
}

static void on_close(void *context, const char *element) {
    Workbook *book = context;
    book->collecting = false;
    book->in_phonetics &= !is_named(element, "rPh");
    if (book->reader->close && !job_failed(book->job))
        book->reader->close(book, element);
}

static void on_text(void *context, const char *text, int length) {
    Workbook *book = context;
    if (book->collecting)
        text_append(book->job, &book->value, text, (size_t)length);
}

static bool parse_open_part(Workbook *book, XML_Parser parser) {
    XML_SetUserData(parser, book);
    XML_SetElementHandler(parser, on_open, on_close);
    XML_SetCharacterDataHandler(parser, on_text);
    for (int got = 1; got > 0;) {
        void *buffer = XML_GetBuffer(parser, READ_SIZE);
        got = buffer ? unzReadCurrentFile(book->archive, buffer, READ_SIZE) : -1;
        if (got < 0 || !spend(book, (size_t)got) ||
            XML_ParseBuffer(parser, got, got == 0) != XML_STATUS_OK || job_failed(book->job))
            return false;
    }
    return true;
}

static bool read_part(Workbook *book, const char *path, PartReader reader) {
    if (!path || unzLocateFile(book->archive, path, 2) != UNZ_OK ||
        unzOpenCurrentFile(book->archive) != UNZ_OK)
        return refuse_damaged(book);
    XML_Parser parser = XML_ParserCreate(NULL);
    book->reader = &reader;
    bool read = parser && parse_open_part(book, parser);
    book->reader = NULL;
    XML_ParserFree(parser);
    return (unzCloseCurrentFile(book->archive) == UNZ_OK && read) || refuse_damaged(book);
}

static void note_sheet(Workbook *book, const char *element, const char **attributes) {
    book->dates_from_1904 |= is_named(element, "workbookPr") && is_set(attributes, "date1904");
    book->is_uncalculated |= is_named(element, "calcPr") && is_set(attributes, "fullCalcOnLoad");
    if (!is_named(element, "sheet"))
        return;
    const char *name = attribute(attributes, "name"), *state = attribute(attributes, "state");
    text_print(book->job, &book->sheet_names, "%s'%s'", book->sheet_names.count ? ", " : "", name);
    bool chosen = !book->wanted ? !book->sheet_id && (!*state || strcmp(state, "visible") == 0)
                                : strcmp(name, book->wanted) == 0 ||
                                      (!book->sheet_id && names_alike(name, book->wanted));
    if (!chosen)
        return;
    book->sheet_id = text_duplicate(book->job, attribute(attributes, "id"));
    book->sheet_name = text_duplicate(book->job, name);
}

static void note_relationship(Workbook *book, const char *element, const char **attributes) {
    if (!is_named(element, "Relationship"))
        return;
    const char *target = attribute(attributes, "Target");
    const char *path = *target == '/' ? text_duplicate(book->job, target + 1)
                                      : text_format(book->job, "xl/%s", target);
    if (strcmp(attribute(attributes, "Id"), book->sheet_id) == 0)
        book->sheet_part = path;
    if (strstr(attribute(attributes, "Type"), "/sharedStrings"))
        book->strings_part = path;
    if (strcmp(basename(attribute(attributes, "Type")), "styles") == 0)
        book->styles_part = path;
}

static void open_style(Workbook *book, const char *element, const char **attributes) {
    const char *number = attribute(attributes, "numFmtId");
    book->in_cell_styles |= is_named(element, "cellXfs");
    if (is_named(element, "numFmt")) {
        const char *key = text_duplicate(book->job, number);
        if (key)
            map_put_name(book->job, &book->own_formats, key,
                         format_code_is_date(attribute(attributes, "formatCode")));
    } else if (book->in_cell_styles && is_named(element, "xf")) {
        size_t own = map_get_name(&book->own_formats, number);
        PUSH(book->job, &book->date_styles,
             own == NO_INDEX ? format_number_is_date(strtoul(number, NULL, 10)) : own != 0);
    }
}

static void close_style(Workbook *book, const char *element) {
    book->in_cell_styles &= !is_named(element, "cellXfs");
}

static void close_string(Workbook *book, const char *element) {
    if (!is_named(element, "si"))
        return;
    const char *string = text_copy(book->job, text_string(&book->value), book->value.count);
    if (string && PUSH(book->job, &book->strings, string))
        book->value.count = 0;
}

static void repeat(Workbook *book, char byte, size_t count) {
    Text *text = book->text;
    if (count == 0 || !spend(book, count) || !RESERVE(book->job, text, text->count + count))
        return;
    memset(text->items + text->count, byte, count);
    text->count += count;
}

static void open_row(Workbook *book, const char *reference) {
    size_t row = *reference ? strtoul(reference, NULL, 10) : book->row + 1;
    if (row <= book->row || row > MOST_ROWS) {
        refuse_damaged(book);
        return;
    }
    repeat(book, '\n', row - (book->row ? book->row : 1));
    book->row = row;
    book->column = book->written = 0;
}

static void open_cell(Workbook *book, const char **attributes) {
    const char *reference = attribute(attributes, "r"), *type = attribute(attributes, "t");
    size_t style = strtoul(attribute(attributes, "s"), NULL, 10);
    size_t column = *reference ? 0 : book->column + 1;
    for (; *reference >= 'A' && *reference <= 'Z' && column <= MOST_COLUMNS; reference++)
        column = column * 26 + (size_t)(*reference - 'A' + 1);
    if (column <= book->column || column > MOST_COLUMNS)
        refuse_damaged(book);
    book->column = column;
    book->type = (char)(!*type ? 'n' : strcmp(type, "str") == 0 ? 't' : *type);
    book->value.count = 0;
    book->has_formula = false;
    book->is_date = style < book->date_styles.count && book->date_styles.items[style];
}

static void open_in_sheet(Workbook *book, const char *element, const char **attributes) {
    if (is_named(element, "c"))
        open_cell(book, attributes);
    else if (is_named(element, "row"))
        open_row(book, attribute(attributes, "r"));
    else if (is_named(element, "f"))
        book->has_formula = true;
}

static const char *cell_string(Workbook *book) {
    const char *value = book->value.count ? book->value.items : "";
    /* openpyxl saves no value for a formula, and XlsxWriter saves 0. */
    if (book->has_formula && book->type == 'n' &&
        (!*value || (book->is_uncalculated && strcmp(value, "0") == 0)))
        return UNCALCULATED_CELL;
    if (!*value)
        return "";
    if (book->type == 'b')
        return *value == '0' ? "FALSE" : "TRUE";
    if (book->type != 's')
        return value;
    size_t index = strtoul(value, NULL, 10);
    if (index < book->strings.count)
        return book->strings.items[index];
    refuse_damaged(book);
    return "";
}

static void write_quoted(Workbook *book, const char *string) {
    static const char RETURN[] = "_x000D_"; /* Excel's spelling, before a line end in a cell. */
    repeat(book, '"', 1);
    for (; *string && !job_failed(book->job); string++) {
        if (strncmp(string, RETURN, strlen(RETURN)) == 0)
            string += strlen(RETURN) - 1;
        else
            repeat(book, *string, *string == '"' ? 2 : 1);
    }
    repeat(book, '"', 1);
}

/* A stored 1.234 must not be taken for 1234, so it gets another decimal. */
static void write_number(Workbook *book, Cell stored) {
    double value;
    char date[DATE_ROOM];
    if (book->is_date && cell_read(stored, DECIMAL_POINT, &value) != SPELT_AS_TEXT &&
        write_date(value, book->dates_from_1904, date)) {
        write_quoted(book, date);
        return;
    }
    text_append(book->job, book->text, stored.text, stored.length);
    repeat(book, '0', cell_read(stored, DECIMAL_UNKNOWN, &value) == SPELT_AMBIGUOUS);
}

static void close_in_sheet(Workbook *book, const char *element) {
    if (!is_named(element, "c"))
        return;
    const char *string = cell_string(book);
    if (!*string)
        return;
    repeat(book, ',', book->column - (book->written ? book->written : 1));
    book->written = book->column;
    if (book->column > book->widest)
        book->widest = book->column;
    if (book->type != 'n' || string != book->value.items)
        write_quoted(book, string);
    else
        write_number(book, (Cell){string, book->value.count});
}

/* R's openxlsx lists a part for shared strings even where it writes none. */
static bool read_optional_part(Workbook *book, const char *path, PartReader reader) {
    return !path || unzLocateFile(book->archive, path, 2) == UNZ_END_OF_LIST_OF_FILE ||
           read_part(book, path, reader);
}

static bool read_workbook(Workbook *book) {
    if (!read_part(book, "xl/workbook.xml", (PartReader){note_sheet}))
        return false;
    if (!book->sheet_id && book->wanted)
        return fail_in(book->job, book->file->name, 0, 0, "there is no sheet '%s', only %s",
                       book->wanted, text_string(&book->sheet_names));
    return (book->sheet_id || refuse_damaged(book)) &&
           read_part(book, "xl/_rels/workbook.xml.rels", (PartReader){note_relationship}) &&
           read_optional_part(book, book->strings_part, (PartReader){NULL, close_string}) &&
           read_optional_part(book, book->styles_part, (PartReader){open_style, close_style}) &&
           read_part(book, book->sheet_part, (PartReader){open_in_sheet, close_in_sheet});
}

bool workbook_to_text(Job *job, const SourceText *file, const char *wanted, Text *text,
                      Sheet *sheet) {
    Workbook book = {job, file, .budget = FREE_EXPANSION + MOST_EXPANSION * file->length,
                     .wanted = wanted, .text = text};
    zlib_filefunc_def access = {open_bytes, read_bytes, NULL,     tell_bytes,
                                seek_bytes, no_error,   no_error, &book};
    errno = 0;
    book.archive = unzOpen2(file->name, &access);
    if (!book.archive)
        return refuse_damaged(&book);
    bool read = read_workbook(&book);
    unzClose(book.archive);
    sheet->width = book.widest;
    sheet->delimiter = ',';
    sheet->name = read ? text_format(job, "%s (--sheet %s)", file->name, book.sheet_name) : NULL;
    return sheet->name && add_note(job, &sheet->titles, book.sheet_name) &&
           text_append(job, text, "\n", 1);
}
