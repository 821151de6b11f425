/* How a run's process reaches the service that started it, which keeps its journal
 * (service/jobs/requests.c). Every call blocks. Any thread. */
#pragma once

#include "flows/journal.h"
#include "flows/message.h"

/* Start from zeroes and a socket that blocks. */
typedef struct {
    int fd;
    GMutex turn;
} HdLink;

/* Takes `fields`, whose `ask` names the request. `content` may be NULL. */
bool hd_link_ask(HdLink *link, json_t *fields, GBytes *content, HdMessage *reply, GError **error);

/* The same, where the reply does not matter. */
bool hd_link_tell(HdLink *link, json_t *fields, GBytes *content, GError **error);

/* The job's journal, with the facts of one desktop, or with NULL those of the job. The process ends
 * if the journal cannot be read, as "nothing" would be taken for "nothing is stored". */
HdJournal *hd_link_journal(HdLink *link, const char *desktop_id);
