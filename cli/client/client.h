/* Calls to a running service. They block. A refusal becomes an error with the service's message. */
#pragma once

#include "cli/client/destination.h"

typedef struct HdCaller HdCaller;

/* For the service that cli/client/destination.h finds. */
HdCaller *hd_caller_new(const HdCall *call, GError **error);
HdCaller *hd_caller_new_for(const HdDestination *destination, GError **error);
void hd_caller_free(HdCaller *client);

typedef struct {
    const char *method;
    const char *path;    /* escaped already */
    const json_t *query; /* an object, or NULL */
    const json_t *body;  /* or NULL */
    const char *upload;  /* a local file to stream as the body, "-" for standard input, or NULL */

    /* A local file to stream the reply to, "-" for standard output, or NULL. A file is replaced
     * only once all has arrived. */
    const char *download;
    const char *download_type; /* the media type that the reply must have, or NULL */
    const char *header;        /* one more, as "Name: value", or NULL */
    GBytes **content;          /* gets the reply as it is, in place of a file; or NULL */
} HdTransfer;

/* The reply; an empty object if there was none, or it was downloaded. */
json_t *hd_caller_send(HdCaller *client, const HdTransfer *transfer, GError **error);

/* Sends these further headers, and gives the reply's body to `sink` as it comes, whatever its
 * status. Gives that status, or 0 on failure. */
typedef void HdBodySink(const char *data, size_t size, void *context);
long hd_caller_stream(HdCaller *client, const HdTransfer *transfer, const char *const *headers,
                      HdBodySink *sink, void *context, GError **error);

/* Every page of a list, as one. `query` may be NULL. */
json_t *hd_caller_list(HdCaller *client, const char *path, const json_t *query, GError **error);

/* The id of the desktop that `reference` names: an id, IDENTITY or IDENTITY/NAME. */
char *hd_caller_find_desktop(HdCaller *client, const char *reference, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdCaller, hd_caller_free)
