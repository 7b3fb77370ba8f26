/* The server ends with its document, and under the sanitizers leaves nothing behind. */
#include <civetweb.h>

#include "report/document.h"
#include "support/check.h"

static bool note_port(void *port, const wald_item *item) {
    if (item->key && strcmp(item->key, "port") == 0)
        *(int *)port = (int)item->number;
    return true;
}

/* False if nothing listens. */
static bool post(int port, const char *subject, const char *form, char *reply, size_t size) {
    struct mg_connection *connection =
        mg_download("127.0.0.1", port, 0, reply, size,
                    "POST /api/%s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nContent-Length: %zu\r\n\r\n%s",
                    subject, port, strlen(form), form);
    if (!connection)
        return false;
    memset(reply, 0, size);
    mg_read(connection, reply, size - 1);
    mg_close_connection(connection);
    return true;
}

Test(server, lasts_as_long_as_its_document) {
    Job *job = test_job();
    wald_request *request =
        wald_request_parse(WALD_STRINGS("serve", "examples/umbrella.wald"), job->error);
    wald_document *document = wald_run(request, NULL, job->error);
    wald_free(request);
    assert_succeeds(job, document && wald_document_is_serving(document));
    int port = 0;
    assert_succeeds(job, wald_document_walk(document, note_port, &port, job->error));

    char reply[4096];
    cr_assert(post(port, "solve", "set=p_sunshine&is=2", reply, sizeof reply));
    cr_assert(strstr(reply, "\"error\""), "%s", reply);
    cr_assert(post(port, "solve", "set=p_sunshine&is=0.875", reply, sizeof reply));
    cr_assert(strstr(reply, "\"value\":87.5"), "%s", reply);
    cr_assert(
        post(port, "solve", "given=forecast&is=rain&set=p_sunshine&is=0.5", reply, sizeof reply));
    cr_assert(strstr(reply, "\"best\":\"take\""), "%s", reply);
    wald_free(document);
    cr_assert(!post(port, "status", "", reply, sizeof reply));
}
