#include "formats/networks/networks.h"

#include <string.h>
#include <strings.h>

#include "formats/networks/net.h"

typedef struct Reader {
    const char *extension;
    bool (*read)(Job *job, Net *network);
} Reader;

static const Reader READERS[] = {
    {".bif", bif_read},    {".xmlbif", xmlbif_read}, {".bifxml", xmlbif_read},
    {".xml", xmlbif_read}, {".net", hugin_read},     {".xdsl", genie_read},
    {".dne", netica_read}, {".dnet", netica_read},
};

static const Reader *reader_for(const char *path) {
    size_t length = strlen(path);
    length -= path_ends_with(path, length, ".gz") ? strlen(".gz") : 0;
    for (size_t i = 0; i < COUNT_OF(READERS); i++)
        if (path_ends_with(path, length, READERS[i].extension))
            return &READERS[i];
    return NULL;
}

bool path_ends_with(const char *path, size_t length, const char *extension) {
    size_t wanted = strlen(extension);
    return length >= wanted && strncasecmp(path + length - wanted, extension, wanted) == 0;
}

bool network_recognises(const char *path) {
    return reader_for(path) != NULL;
}

Model *network_read(Job *job, const SourceText *source, bool normalize) {
    const Reader *reader = reader_for(source->name);
    if (!reader) {
        job_record(job, WALD_BAD_INPUT,
                   "'%s' is not named as a network is: .bif, .bifxml, .net, .xdsl or .dne",
                   source->name);
        return NULL;
    }
    Net network = {source};
    return reader->read(job, &network) ? net_build(job, &network, normalize) : NULL;
}
