/* A worker packs or unpacks at one end of a socket pair, while the handler moves bytes between the
 * other end and the peer. The slower of the two sets the pace. */
#include "api/routes/archive.h"

#include "api/query.h"
#include "common/file.h"
#include "desktop/host/socket.h"
#include "provisioner/saving/transfer.h"

#include <sys/socket.h>

enum {
    CHUNK_BYTES = 128 * 1024
};

typedef struct {
    HdContext *context;
    bool is_export;
    bool with_image;
    const HdCipherKey *key; /* NULL if the archive is plain */
    int ours;
    int theirs;
    bool is_over;
    bool has_imported;
    HdCondition over;
    GError *failure;
} Transfer;

static HD_WAITS void run_transfer(void *data) {
    Transfer *transfer = data;
    HdContext *context = transfer->context;
    HdProvisioner *provisioner = context->api->provisioner;
    if (transfer->is_export) {
        hd_snapshot_export(provisioner, &context->snapshot, transfer->with_image, transfer->theirs,
                           transfer->key, &transfer->failure);
    } else {
        transfer->has_imported =
            hd_snapshot_import(provisioner, context->identity.id.text, transfer->theirs,
                               transfer->key, &context->snapshot, &transfer->failure);
    }
    hd_fd_close(&transfer->theirs);
    transfer->is_over = true;
    hd_condition_notify(&transfer->over);
}

static const char *key_text(const HdContext *context) {
    return hd_request_header(context->request, "hotdesk-archive-key");
}

void hd_archive_audit(const HdContext *context, json_t *details) {
    json_object_set_new(details, "encrypted", json_boolean(key_text(context)));
}

static HD_WAITS bool transfer_with(Transfer *transfer,
                                   bool (*pump)(Transfer *transfer, GError **error),
                                   GError **error) {
    const char *text = key_text(transfer->context);
    g_auto(HdCipherKey) key = {0};
    if (text && !hd_cipher_key_parse(text, strlen(text), &key)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the header " HD_ARCHIVE_KEY_HEADER " must be 64 hexadecimal digits");
    }
    if (!hd_socket_pair(&transfer->ours, &transfer->theirs, error)) {
        return false;
    }
    transfer->key = text ? &key : NULL;
    hd_task_start(run_transfer, transfer);
    bool pumped = pump(transfer, error);
    hd_fd_close(&transfer->ours);
    while (!transfer->is_over) {
        hd_condition_wait(&transfer->over, HD_NO_DEADLINE);
    }
    transfer->key = NULL;
    g_autoptr(GError) failure = transfer->failure;
    if (pumped && failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return pumped;
}

static HD_WAITS bool pump_out(Transfer *transfer, GError **error) {
    const char *type = transfer->key ? HD_ENCRYPTED_ARCHIVE_TYPE : "application/zstd";
    char chunk[CHUNK_BYTES];
    for (;;) {
        hd_task_wait_fd(transfer->ours, G_IO_IN, HD_NO_DEADLINE);
        ssize_t count = recv(transfer->ours, chunk, sizeof chunk, MSG_DONTWAIT);
        if (count <= 0) {
            return true;
        }
        if (!hd_context_send_piece(transfer->context, type, NULL, chunk, (size_t)count, error)) {
            return false;
        }
    }
}

/* If the worker stops reading, it has either what it needs or an error to tell. */
static HD_WAITS bool pump_in(Transfer *transfer, GError **error) {
    for (;;) {
        g_autoptr(GBytes) piece = hd_request_read(transfer->context->request, error);
        size_t left = piece ? g_bytes_get_size(piece) : 0;
        if (left == 0) {
            return piece != NULL;
        }
        for (const char *next = g_bytes_get_data(piece, NULL); left > 0;) {
            hd_task_wait_fd(transfer->ours, G_IO_OUT, HD_NO_DEADLINE);
            ssize_t count = send(transfer->ours, next, left, MSG_DONTWAIT | MSG_NOSIGNAL);
            if (count < 0 && errno != EAGAIN) {
                return true;
            }
            next += MAX(count, 0);
            left -= (size_t)MAX(count, 0);
        }
    }
}

static HD_WAITS bool read_to_end(HdRequest *request, GError **error) {
    for (;;) {
        g_autoptr(GBytes) piece = hd_request_read(request, error);
        if (!piece || g_bytes_get_size(piece) == 0) {
            return piece != NULL;
        }
    }
}

/* The worker is done at the archive's end, and the body may still break off after that. */
static HD_WAITS bool import(HdContext *context, GError **error) {
    Transfer transfer = {context};
    bool ok = transfer_with(&transfer, pump_in, error) && read_to_end(context->request, error);
    if (!ok && transfer.has_imported) {
        hd_snapshot_delete(context->api->provisioner, &context->snapshot, NULL);
    }
    return ok;
}

HD_WAITS json_t *hd_archive_export_handler(HdContext *context, GError **error) {
    bool omits_image;
    if (hd_context_read_choice(context, "image", "true", "false", &omits_image, error) &&
        transfer_with(&(Transfer){context, true, !omits_image}, pump_out, error)) {
        hd_request_end(context->request);
    }
    return NULL;
}

HD_WAITS json_t *hd_archive_import_handler(HdContext *context, GError **error) {
    const char *name = hd_request_parameter(context->request, "identity");
    if (!name) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"?identity=\" is required: it says whose the snapshot becomes");
        return NULL;
    }
    return hd_context_find_identity(context, HD_IDENTITY_AGENT, name, context->route->operation,
                                    &context->identity, error) &&
                   import(context, error)
               ? hd_snapshot_to_json(context->api->provisioner, &context->snapshot)
               : NULL;
}
