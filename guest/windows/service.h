/* The service, which keeps this program running in the session that has the screen. */
#pragma once

#include "guest/windows/reply.h"

#define HD_CONTROL_PORT L"COM2"
#define HD_DATA_PORT L"COM3"

/* Each fails the reply if it fails. */
bool hd_service_install(HdReply *reply);
bool hd_service_uninstall(HdReply *reply);
bool hd_service_run(HdReply *reply);

/* Turns on one that the account has. */
void hd_privilege_enable(const wchar_t *name);
