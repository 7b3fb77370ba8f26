#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

enum { SMALLEST_READ = 4 << 10, LARGEST_READ = 16 << 20, FREE_EXPANSION = 100000000 };

bool fail_on_file(Job *job, const char *action, const char *path) {
    char reason[128];
    return fail(job, WALD_IO, "cannot %s '%s': %s", action, path,
                strerror_r(errno, reason, sizeof reason));
}

static bool refuse_size(Job *job, const char *name, size_t limit) {
    return fail(job, WALD_TOO_LARGE, "'%s' holds more than the limit of %zu MB", name,
                limit / 1000000);
}

/* A pipe has no offset, so only the limit on size holds there. */
static bool check_expansion(Job *job, gzFile stream, const char *name, size_t unpacked) {
    z_off_t packed = unpacked > FREE_EXPANSION && !gzdirect(stream) ? gzoffset(stream) : -1;
    return packed < 0 || unpacked - FREE_EXPANSION <= MOST_EXPANSION * (size_t)packed ||
           fail(job, WALD_TOO_LARGE,
                "'%s' unpacks to more than %d times its size; if that is right, unpack it first",
                name, MOST_EXPANSION);
}

static bool read_stream(Job *job, gzFile stream, const char *name, size_t limit, Text *bytes) {
    int got;
    do {
        if (!RESERVE(job, bytes, bytes->count + SMALLEST_READ))
            return false;
        size_t room = bytes->capacity - bytes->count - 1;
        got = gzread(stream, bytes->items + bytes->count, (unsigned)MIN(room, LARGEST_READ));
        bytes->count += got > 0 ? (size_t)got : 0;
        if (bytes->count > limit)
            return refuse_size(job, name, limit);
        if (!check_expansion(job, stream, name, bytes->count))
            return false;
    } while (got > 0);
    int code;
    gzerror(stream, &code);
    if (code == Z_ERRNO)
        return fail_on_file(job, "read", name);
    if (code == Z_MEM_ERROR)
        return fail(job, WALD_NO_MEMORY, "out of memory");
    return code == Z_OK || fail_in(job, name, 0, 0, "the gzip data is damaged or cut short");
}

static bool read_descriptor(Job *job, int descriptor, const char *name, size_t limit, Text *bytes) {
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    gzFile stream = gzdopen(descriptor, "rb");
    if (!stream) {
        close(descriptor);
        return fail(job, WALD_NO_MEMORY, "out of memory");
    }
    bool read = (size <= limit || refuse_size(job, name, limit)) &&
                RESERVE(job, bytes, size + 2 * (size_t)SMALLEST_READ) &&
                read_stream(job, stream, name, limit, bytes);
    gzclose(stream);
    return read;
}

size_t byte_order_mark_length(const char *bytes, size_t length) {
    return length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

static const SourceText *new_source(Job *job, const char *name, const char *bytes, size_t length) {
    SourceText *source = NEW(job, SourceText, 1);
    const char *own_name = text_duplicate(job, name);
    if (!source || !own_name || !bytes)
        return NULL;
    size_t mark = byte_order_mark_length(bytes, length);
    *source = (SourceText){own_name, bytes + mark, length - mark};
    return source;
}

const SourceText *file_read(Job *job, const char *path, size_t limit) {
    bool is_input = strcmp(path, "-") == 0;
    const char *name = is_input ? "standard input" : path;
    int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    Text bytes = {0};
    bool read = descriptor < 0 ? fail_on_file(job, "read", name)
                               : read_descriptor(job, descriptor, name, limit, &bytes);
    return read ? new_source(job, name, bytes.items, bytes.count) : NULL;
}

const SourceText *source_from_bytes(Job *job, const char *name, const char *bytes, size_t length) {
    return new_source(job, name, text_copy(job, bytes, length), length);
}

const SourceText *source_from_string(Job *job, const char *name, const char *string) {
    return source_from_bytes(job, name, string, strlen(string));
}

static bool write_and_close(int descriptor, const char *bytes, size_t length, bool durable) {
    while (length > 0) {
        ssize_t written = write(descriptor, bytes, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            break;
        bytes += written;
        length -= (size_t)written;
    }
    bool whole = length == 0 && (!durable || fsync(descriptor) == 0);
    return close(descriptor) == 0 && whole;
}

/* Writes beside the target and renames, keeping the permissions of the file that is replaced. */
static bool replace(Job *job, const char *path, const struct stat *old, const char *bytes,
                    size_t length) {
    char resolved[PATH_MAX];
    const char *target = old && realpath(path, resolved) ? resolved : path;
    const char *draft = text_format(job, "%s.%ld.part", target, (long)gettid());
    if (!draft)
        return false;
    int descriptor =
        open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? old->st_mode & 0777 : 0666);
    if (descriptor < 0)
        return fail_on_file(job, "write", path);
    if (old) /* Past the umask, where the file system allows it. */
        fchmod(descriptor, old->st_mode & 0777);
    if (write_and_close(descriptor, bytes, length, true) && rename(draft, target) == 0)
        return true;
    fail_on_file(job, "write", path);
    unlink(draft);
    return false;
}

bool file_write(Job *job, const char *path, const char *bytes, size_t length) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && access(path, W_OK) != 0) /* A rename would replace even a read-only file. */
        return fail_on_file(job, "write", path);
    if (!exists || S_ISREG(old.st_mode))
        return replace(job, path, exists ? &old : NULL, bytes, length);
    int descriptor = open(path, O_WRONLY | O_CLOEXEC); /* A pipe or a device is not replaced. */
    return (descriptor >= 0 && write_and_close(descriptor, bytes, length, false)) ||
           fail_on_file(job, "write", path);
}

const SourceText *source_decode(Job *job, const SourceText *source, const char *encoding) {
    size_t unread = source->length, room = 4 * unread, left = room;
    char *from = (char *)source->bytes, *decoded = NEW(job, char, room + 1), *to = decoded;
    if (!decoded)
        return NULL;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        if (errno == ENOMEM)
            job_record(job, WALD_NO_MEMORY, "out of memory");
        else
            job_record(job, WALD_BAD_USAGE, "there is no encoding '%s'; 'iconv -l' lists them",
                       encoding);
        return NULL;
    }
    bool valid = iconv(converter, &from, &unread, &to, &left) != (size_t)-1;
    iconv_close(converter);
    if (!valid) {
        job_record_in(job, source->name, 0, 0, "this is not %s text; check --encoding", encoding);
        return NULL;
    }
    return new_source(job, source->name, decoded, room - left);
}

bool path_ends_with(const char *path, size_t length, const char *extension) {
    size_t wanted = strlen(extension);
    return length >= wanted && strncasecmp(path + length - wanted, extension, wanted) == 0;
}
