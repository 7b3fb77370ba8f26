#include "table/dates.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { DAY = 86400, DAYS_TO_1970 = 25569, DAYS_TO_1904 = 1462, DAYS_TO_10000 = 2958466 };

/* Excel counts a 29 February 1900, so earlier numbers do not follow the calendar. */
enum { FIRST_TRUE_DAY = 61 };

/* Letters count only outside quotes and brackets, and not after \, _ or *. An m alone may be
 * minutes. */
bool format_code_is_date(const char *code) {
    for (; *code; code++) {
        if (strchr("dDyY", *code) || strncmp(code, "mmm", 3) == 0)
            return true;
        if (*code == '"' || *code == '[')
            code = strchr(code + 1, *code == '[' ? ']' : '"');
        else if (strchr("\\_*", *code) && code[1])
            code++;
        if (!code)
            break;
    }
    return false;
}

bool format_number_is_date(unsigned long number) {
    return (number >= 14 && number <= 17) || number == 22;
}

bool write_date(double days, bool from_1904, char text[DATE_ROOM]) {
    days += from_1904 ? DAYS_TO_1904 : 0;
    if (!(days >= FIRST_TRUE_DAY && days < DAYS_TO_10000))
        return false;
    time_t seconds = (time_t)round((days - DAYS_TO_1970) * DAY);
    struct tm parts;
    return gmtime_r(&seconds, &parts) &&
           strftime(text, DATE_ROOM, seconds % DAY ? "%F %T" : "%F", &parts) > 0;
}
