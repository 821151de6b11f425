/* The service's hold on one gateway process (wire.h). It keeps its socket and its log in its
 * machine's directory, outlives the service, and ends by itself when QEMU does. Loop thread only.
 */
#pragma once

#include "common/error.h"
#include "common/task.h"
#include "desktop/network/wire.h"

typedef struct HdGateway HdGateway;

/* `frames_fd` is connected to the machine's network card. */
HD_WAITS HdGateway *hd_gateway_start(const char *machine_directory, int frames_fd,
                                     const char *cgroup, GError **error);

/* The process that an earlier service started, or NULL. One that does not answer as this version
 * does is ended. */
HD_WAITS HdGateway *hd_gateway_adopt(const char *machine_directory);

/* False once the process has gone. The names in the message are valid or empty. */
HD_WAITS bool hd_gateway_receive(HdGateway *gateway, HdWireMessage *message);

/* Messages arrive in the order of the calls, each with a copy of `fd` unless that is -1. A process
 * that does not take them is killed. */
HD_WAITS void hd_gateway_send(HdGateway *gateway, const HdWireMessage *message, int fd);

const HdTraffic *hd_gateway_traffic(const HdGateway *gateway);

/* Resets its connections. */
void hd_gateway_kill(HdGateway *gateway);

/* Kills it and waits. Says how it ended, or gives NULL if it left with QEMU or had been killed on
 * purpose. */
HD_WAITS char *hd_gateway_finish(HdGateway *gateway);

HdGateway *hd_gateway_ref(HdGateway *gateway);
void hd_gateway_unref(HdGateway *gateway);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdGateway, hd_gateway_unref)
