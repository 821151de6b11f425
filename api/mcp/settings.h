/* What the endpoint's URL says, as in /mcp?desktop=erp&image=tryton&size=1024x768. */
#pragma once

#include "api/transport/request.h"

typedef struct {
    int width, height;
} HdMcpSize;

/* The strings are borrowed. */
typedef struct {
    const char *desktop; /* the name or id of the one that tools default to */
    const char *image;   /* that it is made from on first use; NULL for the default */
    HdMcpSize size;      /* that pictures are made to fit */
    bool is_compact;     /* fewer tools are listed */
} HdMcpSettings;

bool hd_mcp_settings_read(const HdField *query, HdMcpSettings *settings, GError **error);

/* The size of a screen's pictures: the same shape, and never larger. */
HdMcpSize hd_mcp_picture_size(const HdMcpSettings *settings, HdMcpSize screen);
