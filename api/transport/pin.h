/* Knowing the service by its key, as its certificate seldom names the address that it listens on.
 */
#pragma once

/* The hash of the key in this file's first certificate, as libcurl takes it; or NULL. */
char *hd_tls_pin(const char *certificate_path);
