#include "base/digits.h"
#include "report/printer.h"
#include "support/check.h"

enum { COUNT = 300000 };

static double random_double(uint64_t *state, size_t kind) {
    uint64_t bits = (uint64_t)test_below(state, 1UL << 32) << 32 | test_below(state, 1UL << 32);
    if (kind % 2) /* Few bits make ties, and integers around 2^53 make close calls. */
        bits &= UINT64_MAX << test_below(state, 64);
    if (kind / 2 == 1)
        bits = (bits & ~(UINT64_C(0x7FF) << 52)) | (990 + test_below(state, 140)) << 52;
    double number;
    memcpy(&number, &bits, sizeof number);
    if (kind == 4)
        return (double)test_below(state, 100000) / pow(10, (double)test_below(state, 12));
    return kind == 5 ? nextafter(pow(10, (double)test_below(state, 600) - 300), number) : number;
}

Test(printer, vectors_give_the_digits_of_the_scalar_method) {
    Job *job = test_job();
    Text comma = {0};
    cr_assert(text_print(job, &comma, ",") && pad_piece(job, &comma));
    for (int isa = (int)job->isa; isa >= ISA_BASELINE; isa--) {
        job->isa = (InstructionSet)isa;
        Text got = {0}, wanted = {0};
        Printer printer = {job, &got, &csv_syntax};
        uint64_t state = (uint64_t)isa;
        for (size_t i = 0; i < COUNT; i++) {
            double number = random_double(&state, i % 6);
            print_number(&printer, &comma, number);
            text_print(job, &wanted, ",%s", isfinite(number) ? digits_of(number).text : "");
        }
        cr_assert(printer_flush(&printer) && text_append(job, &got, "", 0));
        size_t same = 0;
        while (same < wanted.count && got.items[same] == wanted.items[same])
            same++;
        cr_assert(same == got.count && same == wanted.count, "set %d gave %.40s, not %.40s", isa,
                  got.items + same, wanted.items + same);
    }
}
