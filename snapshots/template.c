#include "snapshots/template.h"

#include "common/file.h"
#include "desktop/machine/memory.h"
#include "snapshots/files.h"
#include "snapshots/layer.h"
#include "snapshots/layer_check.h"

static HdTemplate *template_new(const char *disk, const char *directory, HdState *state,
                                GBytes *blank_layer) {
    uint32_t page_count = (uint32_t)(((int64_t)state->hardware.memory_mib << 20) / HD_PAGE_BYTES);
    HdTemplate *template = g_new(HdTemplate, 1);
    *template = (HdTemplate){
        g_strdup(directory), g_strdup(disk),        state, page_count, g_new0(uint64_t, page_count),
        blank_layer,         hd_layer_checker_new()};
    for (guint i = 0; i < state->pages->len; i++) {
        const HdPage *page = &g_array_index(state->pages, HdPage, i);
        template->checksums[page->number] = page->checksum;
    }
    return template;
}

HdTemplate *hd_template_new_empty(const char *disk, const HdHardware *hardware,
                                  GBytes *blank_layer) {
    return template_new(disk, NULL, hd_state_new((HdId){0}, (HdId){0}, hardware), blank_layer);
}

static HdId find_id(const char *directory) {
    g_auto(GStrv) names = hd_directory_list(directory);
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "tpl_")) {
            return hd_id_from(*name);
        }
    }
    return hd_id_from("template");
}

HdTemplate *hd_template_open(const char *disk, const char *directory, GError **error) {
    g_autofree char *blank_path = g_build_filename(directory, HD_TEMPLATE_BLANK_LAYER, NULL);
    g_autoptr(HdState) state = hd_files_read_state(directory, find_id(directory).text, error);
    GBytes *blank_layer = state ? hd_file_read(blank_path, HD_LAYER_BLANK_MAX_BYTES, error) : NULL;
    g_autoptr(HdTemplate) template =
        blank_layer ? template_new(disk, directory, g_steal_pointer(&state), blank_layer) : NULL;
    if (!template ||
        !hd_layers_check(template->checker, directory, template->state->layers, error)) {
        g_prefix_error(error, "cannot use the template in %s: ", directory);
        return NULL;
    }
    return g_steal_pointer(&template);
}

bool hd_template_was_booted(const HdTemplate *template) {
    return g_bytes_get_size(template->state->parts[HD_PART_DEVICES]) > 0;
}

void hd_template_free(HdTemplate *template) {
    hd_layer_checker_free(template->checker);
    g_bytes_unref(template->blank_layer);
    g_free(template->checksums);
    hd_state_free(template->state);
    g_free(template->disk);
    g_free(template->directory);
    g_free(template);
}
