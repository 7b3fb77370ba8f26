#include "formats/networks/xml.h"

#include <expat.h>
#include <iconv.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"

enum { MOST_ATTRIBUTE_GROWTH = 10 };

typedef struct Builder {
    Job *job;
    const SourceText *source;
    XML_Parser parser;
    Element document, *open;
    size_t attribute_bytes;
} Builder;

static Place current_place(const Builder *builder) {
    XML_Index offset = XML_GetCurrentByteIndex(builder->parser);
    return (Place){builder->source, offset > 0 ? (size_t)offset : 0};
}

/* A declaration can give attributes to every element, and so make much of a small file. */
static const char **copy_attributes(Builder *builder, const char **attributes) {
    Job *job = builder->job;
    size_t count = 0;
    for (; attributes[count]; count++)
        builder->attribute_bytes += strlen(attributes[count]) + 1;
    if (builder->attribute_bytes > MOST_ATTRIBUTE_GROWTH * builder->source->length) {
        job_record_at(job, current_place(builder),
                      "default attributes make this XML more than %d times as long; remove its "
                      "<!ATTLIST> lines",
                      MOST_ATTRIBUTE_GROWTH);
        return NULL;
    }
    const char **copy = NEW(job, const char *, count + 1);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = text_duplicate(job, attributes[i]);
    return copy;
}

static void open_element(void *context, const char *tag, const char **attributes) {
    Builder *builder = context;
    Element *element = NEW(builder->job, Element, 1), *parent = builder->open;
    if (element)
        *element = (Element){text_duplicate(builder->job, tag), current_place(builder),
                             copy_attributes(builder, attributes), .parent = parent};
    if (!element || job_failed(builder->job)) {
        XML_StopParser(builder->parser, XML_FALSE);
        return;
    }
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
    builder->open = parent->last_child = element;
}

static void close_element(void *context, const char *tag) {
    (void)tag;
    Builder *builder = context;
    if (!job_failed(builder->job))
        builder->open = builder->open->parent;
}

static void add_text(void *context, const char *bytes, int length) {
    Builder *builder = context;
    if (!builder->open->first_child &&
        !text_append(builder->job, &builder->open->text, bytes, (size_t)length))
        XML_StopParser(builder->parser, XML_FALSE);
}

static void refuse_entity(void *context, const char *name, int is_parameter) {
    (void)is_parameter;
    Builder *builder = context;
    job_record_at(builder->job, current_place(builder),
                  "the XML entity '%s' is not supported; write its text in its place", name);
    XML_StopParser(builder->parser, XML_FALSE);
}

static void refuse_declaration(void *context, const char *name, int is_parameter, const char *value,
                               int length, const char *base, const char *system_id,
                               const char *public_id, const char *notation) {
    (void)value, (void)length, (void)base, (void)system_id, (void)public_id, (void)notation;
    refuse_entity(context, name, is_parameter);
}

/* Teaches Expat a declared encoding of one byte a character, such as windows-1252. */
static int describe_encoding(void *context, const char *name, XML_Encoding *encoding) {
    (void)context;
    iconv_t converter = iconv_open("WCHAR_T", name);
    if ((intptr_t)converter == -1)
        return XML_STATUS_ERROR;
    for (int i = 0; i < 256; i++) {
        wchar_t wide = (wchar_t)-1;
        char byte = (char)i, *in = &byte, *out = (char *)&wide;
        size_t in_left = 1, out_left = sizeof wide;
        iconv(converter, &in, &in_left, &out, &out_left);
        encoding->map[i] = (int)wide;
    }
    iconv_close(converter);
    return XML_STATUS_OK;
}

static enum XML_Error parse(Builder *builder, const char *bytes, Place *stop) {
    XML_Parser parser = builder->parser = XML_ParserCreate(NULL);
    if (!parser)
        return XML_ERROR_NO_MEMORY;
    builder->document = (Element){0};
    builder->open = &builder->document;
    XML_SetUserData(parser, builder);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_text);
    XML_SetEntityDeclHandler(parser, refuse_declaration);
    XML_SetSkippedEntityHandler(parser, refuse_entity);
    XML_SetUnknownEncodingHandler(parser, describe_encoding, NULL);
    XML_Parse(parser, bytes, (int)builder->source->length, XML_TRUE);
    enum XML_Error code = XML_GetErrorCode(parser);
    *stop = current_place(builder);
    XML_ParserFree(parser);
    return code;
}

/* Stray bytes in comments and captions must not matter. They become DEL, which XML allows and a
 * name does not. */
static const char *mask_stray_bytes(Job *job, const SourceText *source) {
    char *bytes = text_copy(job, source->bytes, source->length);
    if (!bytes)
        return NULL;
    for (size_t at = 0;
         (at += utf8_valid_length(bytes + at, source->length - at)) < source->length;)
        bytes[at] = '\x7F';
    for (char *at = bytes; at < bytes + source->length; at++)
        if ((unsigned char)*at < ' ' && *at != '\t' && *at != '\n' && *at != '\r')
            *at = '\x7F';
    return bytes;
}

static bool build_tree(Job *job, Builder *builder) {
    Place stop = {builder->source};
    if (builder->source->length > INT_MAX)
        return fail(job, WALD_TOO_LARGE, "an XML file may hold at most 2 GB");
    enum XML_Error code = parse(builder, builder->source->bytes, &stop);
    if (code == XML_ERROR_INVALID_TOKEN) {
        const char *masked = mask_stray_bytes(job, builder->source);
        if (!masked)
            return false;
        code = parse(builder, masked, &stop);
    }
    if (code == XML_ERROR_NO_MEMORY)
        return fail(job, WALD_NO_MEMORY, "out of memory");
    if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN)
        return fail_at(job, stop, "the XML ends too soon; is the file cut short?");
    return code == XML_ERROR_NONE ||
           fail_at(job, stop, "this is not valid XML: %s", XML_ErrorString(code));
}

bool xml_read(Job *job, Net *network, XmlReader *read) {
    Job scratch = job_fork(job);
    Builder builder = {&scratch, network->source};
    Element *root = build_tree(&scratch, &builder) ? builder.document.first_child : NULL;
    if (root)
        root->parent = NULL;
    return job_end(&scratch, root && read(job, network, root));
}

bool xml_is(const Element *element, const char *tag) {
    return strcasecmp(element->tag, tag) == 0;
}

const char *xml_attribute(const Element *element, const char *name) {
    for (const char **at = element->attributes; *at; at += 2)
        if (strcasecmp(*at, name) == 0)
            return at[1];
    return NULL;
}

static const Element *first_from(const Element *element, const char *tag) {
    while (element && !xml_is(element, tag))
        element = element->next;
    return element;
}

const Element *xml_child(const Element *element, const char *tag) {
    return first_from(element->first_child, tag);
}

const Element *xml_next(const Element *element, const char *tag) {
    return first_from(element->next, tag);
}

bool xml_only_child(Job *job, const Element *element, const char *tag, const Element **child) {
    *child = xml_child(element, tag);
    const Element *second = *child ? xml_next(*child, tag) : NULL;
    return !second || fail_at(job, second->place, "<%s> may hold only one <%s>", element->tag, tag);
}

Word xml_text(const Element *element) {
    return element ? word_trimmed(word_of(text_string(&element->text), element->place))
                   : (Word){""};
}

bool xml_read_cells(Job *job, const Element *element, NetNode *node) {
    Word rest = xml_text(element), number;
    const char *end = rest.bytes + rest.length;
    while (rest.length) {
        /* Nearly every word is a number before a single space, which is read in one pass. */
        double value;
        const char *stop = number_scan(rest.bytes, end, 0, &value);
        if (stop && stop < end && *stop == ' ' && isfinite(value)) {
            rest = (Word){stop + 1, (size_t)(end - stop - 1), rest.place};
            if (!PUSH(job, &node->cells, value))
                return false;
        } else if (word_split(&rest, &number) && !node_add_cell(job, node, number)) {
            return false;
        }
    }
    return true;
}
