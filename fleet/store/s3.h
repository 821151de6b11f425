/* Requests to one S3 bucket, over one kept connection. These block, and may run on any thread, one
 * at a time. Each is tried three times if the server is out of reach or fails. */
#pragma once

#include "fleet/fleet.h"

typedef struct HdS3 HdS3;

HdS3 *hd_s3_new(const HdFleet *fleet);
void hd_s3_free(HdS3 *s3);

bool hd_s3_create_bucket(HdS3 *s3, GError **error);

/* `name` needs no escaping in a URL. */
bool hd_s3_put(HdS3 *s3, const char *name, GBytes *content, GError **error);

/* One that is missing or longer than `max_bytes` is HD_ERROR_DAMAGED. */
GBytes *hd_s3_get(HdS3 *s3, const char *name, size_t max_bytes, GError **error);

/* One that is missing is no error. */
bool hd_s3_delete(HdS3 *s3, const char *name, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdS3, hd_s3_free)
