/* The options of `serve` that say where it listens, and whom it lets in. */
#pragma once

#include "api/edge.h"
#include "api/transport/server.h"
#include "cli/command.h"

/* Fills in all but the server's handlers. The caller frees the edge's two lists. */
bool hd_serve_read_edge(HdCall *call, HdServerOptions *server, HdEdge *edge, GError **error);
