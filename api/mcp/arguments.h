/* Models write arguments loosely. Where the meaning is plain, they are put right. */
#pragma once

#include "common/json.h"

/* Goes by the properties of `schema`. JSON that was sent in a string is unpacked, a whole number
 * becomes a text where one is due, and an empty value that stands in for an optional argument is
 * taken out. What is still wrong is left for the usual checks. */
void hd_arguments_mend(json_t *arguments, const json_t *schema);
