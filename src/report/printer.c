#include "report/printer.h"

#include <math.h>

#include "base/spelling.h"

enum { COPY_STEP = 16 };

bool write_cell(Job *job, Text *to, const Syntax *syntax, Cell cell) {
    if (cell.kind == CELL_STRING)
        return syntax->quote(job, to, cell.string);
    if (!RESERVE(job, to, to->count + DIGITS_ROOM) || !to->items)
        return false;
    char *at = to->items + to->count;
    if (cell.kind == CELL_EMPTY || !isfinite(cell.number))
        at = stpcpy(at, syntax->missing);
    else if (cell.kind == CELL_BOOL)
        at = stpcpy(at, cell.number != 0 ? "true" : "false");
    else if (cell.kind == CELL_INTEGER && cell.number >= 0 && cell.number < 0x1p63)
        at = digits_whole(at, (uint64_t)(int64_t)cell.number);
    else
        at = digits_shortest(at, cell.number);
    to->count = (size_t)(at - to->items);
    return true;
}

bool pad_piece(Job *job, Text *piece) {
    return RESERVE(job, piece, piece->count + COPY_STEP);
}

static inline char *copy_piece(char *to, const Text *piece) {
    size_t length = piece->count;
    const char *from = piece->items;
    memcpy(to, from, COPY_STEP);
    for (size_t i = COPY_STEP; i < length; i += COPY_STEP)
        memcpy(to + i, from + i, COPY_STEP);
    return to + length;
}

static inline char *write_number(char *to, const Printer *printer, const FoundDigits *found,
                                 size_t index) {
    double number = printer->numbers[index];
    if (!found->first[index])
        return isfinite(number) ? digits_shortest(to, number)
                                : stpcpy(to, printer->syntax->missing);
    *to = '-';
    return spell(to + (number < 0), found->first[index], found->middle[index], found->last[index],
                 (int)found->whole[index]);
}

static bool write_batch(const Printer *printer, const FoundDigits *found) {
    Text *to = printer->to;
    size_t count = printer->count;
    size_t room = count * DIGITS_ROOM;
    for (size_t i = 0; i < count; i++)
        room += printer->pieces[i]->count;
    for (size_t i = 0, numbers = 0; i < count;) {
        if (!RESERVE(printer->job, to, to->count + room))
            return false;
        char *at = to->items + to->count;
        EntryKind kind = ENTRY_NUMBER;
        for (; i < count && kind != ENTRY_CELL; i++) {
            kind = printer->kinds[i];
            at = copy_piece(at, printer->pieces[i]);
            if (kind == ENTRY_NUMBER)
                at = write_number(at, printer, found, numbers++);
        }
        to->count = (size_t)(at - to->items);
        if (kind == ENTRY_CELL &&
            !write_cell(printer->job, to, printer->syntax, printer->cells[i - 1]))
            return false;
    }
    return true;
}

bool printer_flush(Printer *printer) {
    FoundDigits found;
    KERNELS(printer->job->isa, ShortestKernels)
        ->find(printer->numbers, printer->number_count, &found);
    bool ok = !job_failed(printer->job) && write_batch(printer, &found);
    printer->count = printer->number_count = 0;
    return ok;
}
