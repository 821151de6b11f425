/* The copy of a record in a desktop's directory. */
#include "provisioner/store/record_copy.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    GError *error = NULL;
    g_auto(HdRecordCopy) copy = {0};
    if (check_outcome(hd_record_copy_parse(input, &copy, &error), &error)) {
        json_decref(hd_desktop_record_to_json(&copy.record));
    }
}
