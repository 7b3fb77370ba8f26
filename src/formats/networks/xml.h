/* An XML file as a tree, for XMLBIF and GeNIe. */
#ifndef WALD_FORMATS_NETWORKS_XML_H
#define WALD_FORMATS_NETWORKS_XML_H

#include "formats/networks/net.h"

typedef struct Element {
    const char *tag;
    Place place;
    const char **attributes; /* Name, value, name, value... NULL. */
    Text text;               /* What stands before its first child. */
    struct Element *parent, *first_child, *last_child, *next;
} Element;

typedef bool XmlReader(Job *job, Net *network, const Element *root);

/* Hands `read` the tree of the network's source, which lasts only for that call. A file that
 * declares entities is refused. */
bool xml_read(Job *job, Net *network, XmlReader *read);

/* Tags and the names of attributes match in any letter case. */
bool xml_is(const Element *element, const char *tag);

/* NULL if there is none. */
const char *xml_attribute(const Element *element, const char *name);

/* The first child, or the next sibling, with this tag; or NULL. */
const Element *xml_child(const Element *element, const char *tag);
const Element *xml_next(const Element *element, const char *tag);

/* Sets `child` to the one child with this tag, or NULL, and refuses a second. */
bool xml_only_child(Job *job, const Element *element, const char *tag, const Element **child);

/* Trimmed. An element that is NULL has no text. */
Word xml_text(const Element *element);

/* Appends the numbers in an element's text to the node's cells. The element may be NULL. */
bool xml_read_cells(Job *job, const Element *element, NetNode *node);

#endif
