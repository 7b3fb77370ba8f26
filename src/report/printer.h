/* Appends pieces of text and cells to a buffer. It holds them back until it has a batch, so that
 * the digits of the numbers can be found in vectors. */
#ifndef WALD_REPORT_PRINTER_H
#define WALD_REPORT_PRINTER_H

#include "kernels/shortest.h"
#include "report/node.h"

/* How JSON or CSV spells what is not a plain number. */
typedef struct Syntax {
    const char *missing;
    bool (*quote)(Job *job, Text *to, const char *string);
} Syntax;

extern const Syntax json_syntax, csv_syntax;

/* One cell, at once. */
bool write_cell(Job *job, Text *to, const Syntax *syntax, Cell cell);

/* Pieces are copied 16 bytes at a time, so each must have passed through this. */
bool pad_piece(Job *job, Text *piece);

typedef enum EntryKind { ENTRY_NUMBER, ENTRY_CELL, ENTRY_PIECE_ALONE } EntryKind;

typedef struct Printer {
    Job *job;
    Text *to;
    const Syntax *syntax;
    size_t count, number_count;
    const Text *pieces[DIGITS_BATCH];
    EntryKind kinds[DIGITS_BATCH];
    double numbers[DIGITS_BATCH];
    Cell cells[DIGITS_BATCH];
} Printer;

/* Writes what is held back. False if this or anything earlier failed. */
bool printer_flush(Printer *printer);

static inline void printer_add(Printer *printer, const Text *piece, EntryKind kind) {
    printer->pieces[printer->count] = piece;
    printer->kinds[printer->count] = kind;
    if (++printer->count == DIGITS_BATCH)
        printer_flush(printer);
}

static inline void print_piece(Printer *printer, const Text *piece) {
    printer_add(printer, piece, ENTRY_PIECE_ALONE);
}

static inline void print_number(Printer *printer, const Text *prefix, double number) {
    printer->numbers[printer->number_count++] = number;
    printer_add(printer, prefix, ENTRY_NUMBER);
}

static inline void print_cell(Printer *printer, const Text *prefix, Cell cell) {
    if (cell.kind == CELL_NUMBER || cell.kind == CELL_ESTIMATE) {
        print_number(printer, prefix, cell.number);
        return;
    }
    printer->cells[printer->count] = cell;
    printer_add(printer, prefix, ENTRY_CELL);
}

#endif
