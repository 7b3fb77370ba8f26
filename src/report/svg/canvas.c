#include "report/svg/canvas.h"

#include <locale.h>
#include <string.h>

/* On light and on dark paper. The series follow Okabe and Ito's palette for colour blindness, with
 * its yellow darkened. */
static const char *const colors[][2] = {
    [INK_BLUE] = {"#0072b2", "#4aa8e8"},   [INK_VERMILION] = {"#d55e00", "#f58238"},
    [INK_GREEN] = {"#009e73", "#25c296"},  [INK_PURPLE] = {"#cc79a7", "#e09ac2"},
    [INK_ORANGE] = {"#e69f00", "#f2bb3c"}, [INK_SKY] = {"#56b4e9", "#aadcf8"},
    [INK_OLIVE] = {"#7d7415", "#e8e070"},  [INK_GREY] = {"#a9b1ba", "#68717c"},
    [INK_TEXT] = {"#1c2128", "#e8ebef"},   [INK_FAINT] = {"#57606a", "#a8b1bb"},
    [INK_GRID] = {"#e3e6ea", "#30363d"},   [INK_PAPER] = {"#ffffff", "#15191e"}};

const char *color_of(Ink ink) {
    return colors[ink][0];
}

void draw(Canvas *canvas, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_print_list(canvas->job, &canvas->body, format, arguments);
    va_end(arguments);
}

void draw_line(Canvas *canvas, Spot from, Spot to, Ink ink, const char *attributes) {
    draw(canvas, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"%s/>\n", from.x, from.y, to.x, to.y,
         color_of(ink), attributes);
}

void draw_box(Canvas *canvas, Box box, Ink ink, double opacity) {
    draw(canvas, "<path d=\"M%.1f %.1fH%.1fV%.1fH%.1fz\" fill=\"%s\" fill-opacity=\"%g\"/>\n",
         box.left, box.top, box.right, box.bottom, box.left, color_of(ink), opacity);
}

const char *stroke_of(Canvas *canvas, Ink ink) {
    static const char *const dashes[SERIES_INKS] = {"none", "8 5",  "1 5",        "12 5 1 5",
                                                    "4 5",  "18 6", "8 5 1 5 1 5"};
    const char *stroke =
        text_format(canvas->job, " stroke-width=\"%s\" stroke-dasharray=\"%s\"",
                    ink == INK_GREY ? "1" : "2.2", ink < SERIES_INKS ? dashes[ink] : "none");
    return stroke ? stroke : "";
}

/* NULL for a character that can stand as it is. XML has no way to write the last two. */
static const char *escape_of(const char *at, size_t length) {
    switch (*at) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\n': return NULL;
    default: break;
    }
    bool is_noncharacter = length == 3 && memcmp(at, "\xEF\xBF", 2) == 0 && (at[2] & 0x3E) == 0x3E;
    return (unsigned char)*at < ' ' || is_noncharacter ? " " : NULL;
}

void append_escaped(Job *job, Text *to, const char *bytes, size_t length) {
    for (size_t at = 0, size; at < length; at += size) {
        for (size = 1;
             at + size < length && (bytes[at] & 0x80) && utf8_continues(bytes[at + size]);)
            size++;
        const char *escape =
            utf8_valid_length(bytes + at, size) < size ? "\uFFFD" : escape_of(bytes + at, size);
        text_append(job, to, escape ? escape : bytes + at, escape ? strlen(escape) : size);
    }
}

void draw_legend(Canvas *canvas, const LegendEntry *entries, size_t count) {
    enum { SAMPLE = 30, SQUARE = 13, GAP = 20 };
    double x = MARGIN, top = canvas->height;
    for (const LegendEntry *entry = entries; entry < entries + count; entry++) {
        double sample = entry->opacity > 0 ? SQUARE : SAMPLE;
        Label name = wrap_label(canvas, entry->name, canvas->width - 2 * MARGIN - SAMPLE - 6, 2);
        if (x > MARGIN && x + sample + 6 + name.width > canvas->width - MARGIN) {
            x = MARGIN;
            top = canvas->height;
        }
        double y = top + LINE_HEIGHT / 2.0;
        if (entry->opacity > 0)
            draw_box(canvas, (Box){x, y - SQUARE / 2.0, x + SQUARE, y + SQUARE / 2.0}, entry->ink,
                     entry->opacity);
        else
            draw_line(canvas, (Spot){x, y}, (Spot){x + SAMPLE, y}, entry->ink,
                      stroke_of(canvas, entry->ink));
        draw_label(canvas, &name, (Spot){x + sample + 6, top + name.height / 2}, ANCHOR_START,
                   INK_TEXT);
        x += sample + 6 + name.width + GAP;
        canvas->height = fmax(canvas->height, top + name.height + 3);
    }
    canvas->height += count ? 6 : 0;
}

/* Colours are attributes, since slide programs ignore style sheets. */
static void append_dark_style(Job *job, Text *to) {
    text_print(job, to, "<style>@media screen and (prefers-color-scheme:dark){");
    for (size_t i = 0; i < COUNT_OF(colors); i++)
        text_print(job, to, ".wald-chart [fill='%s']{fill:%s}.wald-chart [stroke='%s']{stroke:%s}",
                   colors[i][0], colors[i][1], colors[i][0], colors[i][1]);
    text_print(job, to, "}</style>\n");
}

static void append_canvas(Job *job, Text *to, const Canvas *canvas) {
    double width = ceil(canvas->width), height = ceil(canvas->height + MARGIN);
    const char *title = canvas->chart->title ? canvas->chart->title : "";
    text_print(job, to,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"wald-chart\" width=\"%.0f\" "
               "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" style=\"--least:%.0fpx\" fill=\"none\" "
               "stroke-linecap=\"round\" stroke-linejoin=\"round\" font-size=\"%d\" "
               "font-family=\"Arial, Helvetica, sans-serif\" role=\"img\" aria-label=\"",
               width, height, width, height, 0.6 * width, FONT_SIZE);
    append_escaped(job, to, title, strlen(title));
    text_print(job, to, "\">\n");
    append_dark_style(job, to);
    text_print(job, to, "<rect width=\"%.0f\" height=\"%.0f\" fill=\"%s\"/>\n", width, height,
               color_of(INK_PAPER));
    text_append(job, to, text_string(&canvas->body), canvas->body.count);
    text_print(job, to, "</svg>\n");
}

bool append_chart(Job *job, Text *to, const Chart *chart) {
    static void (*const drawers[])(Canvas *) = {[CHART_LINES] = draw_curves,
                                                [CHART_STEPS] = draw_curves,
                                                [CHART_BARS] = draw_bars,
                                                [CHART_TORNADO] = draw_tornado,
                                                [CHART_SCATTER] = draw_curves,
                                                [CHART_MAP] = draw_map,
                                                [CHART_CONTROL] = draw_control_chart,
                                                [CHART_TREE] = draw_tree,
                                                [CHART_GRAPH] = draw_graph};
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* The caller's may have decimal commas. */
    if (!plain)
        return fail(job, WALD_NO_MEMORY, "out of memory");
    locale_t callers = uselocale(plain);
    Job scratch = job_fork(job);
    Canvas canvas = {&scratch, chart, .width = CHART_WIDTH, .height = MARGIN};
    drawers[chart->kind](&canvas);
    append_canvas(job, to, &canvas);
    uselocale(callers);
    freelocale(plain);
    return job_end(&scratch, !job_failed(job));
}
