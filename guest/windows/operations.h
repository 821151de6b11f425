/* Every operation, by the file that has it. docs/internals/guest-protocol.md describes them. */
#pragma once

#include "guest/windows/reply.h"

HdOperation hd_op_sync, hd_op_type, hd_op_scroll;                           /* input.c */
HdOperation hd_op_clipboard_get, hd_op_clipboard_set;                       /* clipboard.c */
HdOperation hd_op_windows, hd_op_focus;                                     /* desktop.c */
HdOperation hd_op_refresh, hd_op_screen;                                    /* settings.c */
HdOperation hd_op_elements, hd_op_element_check;                            /* elements.c */
HdOperation hd_op_open, hd_op_seek, hd_op_read, hd_op_write, hd_op_close;   /* files.c */
HdOperation hd_op_list, hd_op_place;                                        /* folders.c */
HdOperation hd_op_exec, hd_op_start, hd_op_output, hd_op_input, hd_op_kill, /* commands.c */
    hd_op_processes, hd_op_launch;
HdOperation hd_op_connect, hd_op_send, hd_op_receive, hd_op_disconnect; /* tcp.c */
